//! A small identity provider, whose answers a test shapes and whose faults it switches on.

use crate::{auth::random_token, clock::Clock};
use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD as BASE64},
};
use openidconnect::url::form_urlencoded;
use parking_lot::{Mutex, MutexGuard};
use ring::{
    digest::{SHA256, digest},
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair},
};
use serde_json::{Value, json};
use std::{collections::HashMap, sync::Arc};
use tokio_util::sync::CancellationToken;

pub const SECRET: &str = "s3cret+/=";
/// `pooldeck` and the secret, form-encoded as OAuth demands.
const BASIC: &str = "pooldeck:s3cret%2B%2F%3D";

pub type Fields = HashMap<String, String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Basic,
    Post,
}

/// In each `Value` that is laid over a default, null removes a field.
pub struct Habits {
    /// What follows the host in the issuer.
    pub path: &'static str,
    pub discovery: Value,
    pub id_token: Value,
    pub user_info: Value,
    pub signs_user_info: bool,
    pub token_answer: Value,
    pub methods: &'static [Method],
    /// The error that it sends the browser back with, given the request.
    pub declines: fn(&Fields) -> Option<&'static str>,
    pub gives_refresh_token: fn(&Fields) -> bool,
    pub rotates: bool,
    pub when_revoked: (u16, Value),
    pub when_secret_is_wrong: (u16, Value),
    /// By the end of the path.
    pub faults: HashMap<&'static str, (u16, Value)>,
    /// The token endpoint does its work, and answers once this is cancelled.
    pub hold: Option<CancellationToken>,
}

impl Default for Habits {
    fn default() -> Self {
        let claims =
            json!({ "email": "ada@example.com", "email_verified": true, "groups": ["ops"] });
        Self {
            path: "",
            discovery: json!({}),
            id_token: claims.clone(),
            user_info: claims,
            signs_user_info: false,
            token_answer: json!({}),
            methods: &[Method::Basic, Method::Post],
            declines: |_| None,
            gives_refresh_token: |request| request["scope"].contains("offline_access"),
            rotates: true,
            when_revoked: (400, json!({ "error": "invalid_grant" })),
            when_secret_is_wrong: (401, json!({ "error": "invalid_client" })),
            faults: HashMap::new(),
            hold: None,
        }
    }
}

#[derive(Default)]
pub struct Grants {
    codes: HashMap<String, Fields>,
    /// Using any other refresh token revokes these.
    pub refresh_tokens: Vec<String>,
    pub last_request: Fields,
    pub token_requests: usize,
    pub refreshes: usize,
}

pub struct Provider {
    pub issuer: String,
    origin: String,
    clock: Clock,
    key: Mutex<EcdsaKeyPair>,
    habits: Mutex<Habits>,
    grants: Mutex<Grants>,
}

impl Provider {
    pub async fn start(habits: Habits, clock: &Clock) -> Arc<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let provider = Arc::new(Self {
            issuer: format!("{origin}{}", habits.path),
            clock: clock.clone(),
            key: Mutex::new(new_key()),
            habits: Mutex::new(habits),
            grants: Mutex::default(),
            origin,
        });
        let router = Router::new().fallback(serve).with_state(provider.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        provider
    }

    pub fn habits(&self) -> MutexGuard<'_, Habits> {
        self.habits.lock()
    }

    pub fn grants(&self) -> MutexGuard<'_, Grants> {
        self.grants.lock()
    }

    pub fn fail(&self, endpoint: &'static str, status: u16, body: Value) {
        self.habits().faults.insert(endpoint, (status, body));
    }

    pub fn heal(&self) {
        self.habits().faults.clear();
    }

    pub fn rotate_key(&self) {
        *self.key.lock() = new_key();
    }

    /// The user signs in at `url`. Gives the path that the browser is sent back to.
    pub fn authorize(&self, url: &str) -> String {
        let request = fields(url.split_once('?').unwrap().1);
        let mut answer = form_urlencoded::Serializer::new(String::new());
        answer.append_pair("state", &request["state"]);
        let error = (self.habits().declines)(&request);
        let code = random_token();
        match error.map(|error| error.split_once(": ").unwrap()) {
            Some((error, why)) => {
                answer.extend_pairs([("error", error), ("error_description", why)])
            }
            None => answer.append_pair("code", &code),
        };
        self.grants().codes.insert(code, request.clone());
        self.grants().last_request = request;
        format!("/auth/callback?{}", answer.finish())
    }

    /// A token like its ID tokens, with these claims on top.
    pub fn token(&self, claims: &Value) -> String {
        let now = self.clock.now();
        let usual = json!({
            "iss": self.issuer, "aud": "pooldeck", "sub": "ada", "iat": now, "exp": now + 300,
        });
        self.sign(&over(over(usual, &self.habits().id_token), claims))
    }

    fn sign(&self, claims: &Value) -> String {
        let header = json!({ "alg": "ES256", "kid": self.key()["kid"] });
        let message = [&header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
        let signature = self.key.lock().sign(&SystemRandom::new(), message.as_bytes()).unwrap();
        format!("{message}.{}", BASE64.encode(signature))
    }

    fn key(&self) -> Value {
        let point = self.key.lock().public_key().as_ref().to_vec();
        let [x, y] = [&point[1..33], &point[33..]].map(|half| BASE64.encode(half));
        json!({ "kty": "EC", "crv": "P-256", "use": "sig", "kid": x[..8], "x": x, "y": y })
    }

    fn discovery(&self) -> Value {
        let at = |path: &str| format!("{}{path}", self.origin);
        let usual = json!({
            "issuer": self.issuer,
            "authorization_endpoint": at("/authorize"),
            "token_endpoint": at("/token"),
            "userinfo_endpoint": at("/userinfo"),
            "jwks_uri": at("/keys"),
        });
        over(usual, &self.habits().discovery)
    }

    fn grant(&self, headers: &HeaderMap, form: &Fields) -> (u16, Value) {
        let basic = format!("Basic {}", BASE64_STANDARD.encode(BASIC));
        let method = match (headers.get("authorization"), form.get("client_secret")) {
            (Some(header), None) if *header == basic => Some(Method::Basic),
            (None, Some(secret)) if secret == SECRET => Some(Method::Post),
            _ => None,
        };
        if !method.is_some_and(|method| self.habits().methods.contains(&method)) {
            return self.habits().when_secret_is_wrong.clone();
        }
        let mut grants = self.grants();
        let (nonce, gives_refresh_token) = if let Some(code) = form.get("code") {
            let proof = BASE64.encode(digest(&SHA256, form["code_verifier"].as_bytes()));
            match grants.codes.remove(code).filter(|asked| asked["code_challenge"] == proof) {
                Some(asked) => (json!(asked["nonce"]), (self.habits().gives_refresh_token)(&asked)),
                None => return (400, json!({ "error": "invalid_grant" })),
            }
        } else if grants.refresh_tokens.contains(&form["refresh_token"]) {
            let rotates = self.habits().rotates;
            grants.refresh_tokens.retain(|token| !rotates || *token != form["refresh_token"]);
            grants.refreshes += 1;
            (Value::Null, rotates)
        } else {
            grants.refresh_tokens.clear();
            return self.habits().when_revoked.clone();
        };
        let refresh_token = gives_refresh_token.then(random_token);
        grants.refresh_tokens.extend(refresh_token.clone());
        let claims = over(json!({ "nonce": nonce }), &self.habits().id_token);
        let usual = json!({
            "access_token": random_token(),
            "token_type": "Bearer",
            "id_token": self.token(&claims),
            "refresh_token": refresh_token,
        });
        (200, over(usual, &self.habits().token_answer))
    }
}

async fn serve(
    State(provider): State<Arc<Provider>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let endpoint = uri.path().rsplit('/').next().unwrap();
    provider.grants().token_requests += usize::from(endpoint == "token");
    let fault = provider.habits().faults.get(endpoint).cloned();
    let (status, answer) = match (fault, endpoint) {
        (Some(fault), _) => fault,
        (_, "openid-configuration") => (200, provider.discovery()),
        (_, "keys") => (200, json!({ "keys": [{ "kty": "unheard-of" }, provider.key()] })),
        (_, "token") => provider.grant(&headers, &fields(&body)),
        _ => (200, over(json!({ "sub": "ada" }), &provider.habits().user_info)),
    };
    if endpoint == "userinfo" && provider.habits().signs_user_info {
        return provider.sign(&answer).into_response();
    }
    let hold = provider.habits().hold.clone().filter(|_| endpoint == "token");
    if let Some(hold) = hold {
        hold.cancelled().await;
    }
    let retry_after = (status == 429).then_some([("retry-after", "20")]);
    (StatusCode::from_u16(status).unwrap(), retry_after, Json(answer)).into_response()
}

fn new_key() -> EcdsaKeyPair {
    let random = SystemRandom::new();
    let key = EcdsaKeyPair::generate_pkcs8(&ES256, &random).unwrap();
    EcdsaKeyPair::from_pkcs8(&ES256, key.as_ref(), &random).unwrap()
}

fn fields(query: &str) -> Fields {
    form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}

pub fn over(mut usual: Value, changes: &Value) -> Value {
    let fields = usual.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    usual
}
