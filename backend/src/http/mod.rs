//! The HTTP server: named operations only. No path chosen by a browser is ever forwarded.

mod app;
mod assets;
mod audit;
mod blocked;
mod changes;
mod contract;
mod entrance;
mod extract;
mod failure;
mod fleet;
mod fleet_stream;
mod flight;
mod follower;
mod history;
mod inbox;
mod info;
mod metrics;
mod money;
mod nodes;
mod page;
mod pools;
mod probes;
mod proposals;
mod rate;
mod reader;
mod scrape;
mod session;
mod sign_in;
mod stream;
mod tasks;
mod tokens;
mod topics;
mod usage;
mod waiting;
mod workloads;

pub use app::{App, Surroundings};
pub use failure::of_change as problem_of;
pub use scrape::metrics_router;

use crate::auth::Identity;
use axum::{
    Extension, Json, Router,
    extract::DefaultBodyLimit,
    middleware::from_fn_with_state,
    routing::{any, get, post},
};
use contract::Contract;
use failure::Failure;
use pooldeck_shared::api::Problem;
use std::sync::{Arc, LazyLock};
use tower_http::{CompressionLevel, compression::CompressionLayer};
use utoipa::{
    OpenApi,
    openapi::{
        ContentBuilder, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_axum::{router::OpenApiRouter, routes};

/// Room for a manifest of 1 MiB, its base, and JSON's escapes.
const MAX_BODY: usize = 4 << 20;

pub static CONTRACT: LazyLock<Contract> = LazyLock::new(|| Contract::of(&api().1));

#[derive(OpenApi)]
#[openapi(info(title = "Pooldeck"), components(schemas(Problem)), security(("bearer" = [])))]
struct Description;

/// Every route here is in the OpenAPI document, and behind sign-in.
fn api() -> (Router<Arc<App>>, utoipa::openapi::OpenApi) {
    let (router, mut document) = OpenApiRouter::with_openapi(Description::openapi())
        .routes(routes!(session::session))
        .routes(routes!(tokens::list, tokens::make))
        .routes(routes!(tokens::revoke))
        .routes(routes!(inbox::list))
        .routes(routes!(inbox::item, inbox::handle))
        .routes(routes!(inbox::send_test))
        .routes(routes!(fleet::fleet))
        .routes(routes!(fleet::search))
        .routes(routes!(money::usage))
        .routes(routes!(money::chart))
        .routes(routes!(money::statement))
        .routes(routes!(money::projection))
        .routes(routes!(money::reservations))
        .routes(routes!(money::reserved_type))
        .routes(routes!(fleet_stream::stream))
        .routes(routes!(info::cluster))
        .routes(routes!(stream::stream))
        .routes(routes!(pools::list, changes::create))
        .routes(routes!(pools::detail, changes::delete))
        .routes(routes!(pools::manifest, changes::edit))
        .routes(routes!(changes::plan))
        .routes(routes!(changes::plan_file))
        .routes(routes!(changes::plan_sync))
        .routes(routes!(proposals::list, proposals::propose))
        .routes(routes!(changes::deletion))
        .routes(routes!(pools::diagnosis))
        .routes(routes!(pools::ticket))
        .routes(routes!(changes::cwic))
        .routes(routes!(pools::schema))
        .routes(routes!(history::history))
        .routes(routes!(nodes::list))
        .routes(routes!(nodes::runs))
        .routes(routes!(nodes::detail))
        .routes(routes!(nodes::attempts))
        .routes(routes!(nodes::ticket))
        .routes(routes!(changes::act))
        .routes(routes!(changes::set_aside))
        .routes(routes!(changes::release))
        .routes(routes!(tasks::list, tasks::start))
        .routes(routes!(tasks::plan))
        .routes(routes!(tasks::detail))
        .routes(routes!(tasks::pause))
        .routes(routes!(tasks::resume))
        .routes(routes!(tasks::cancel))
        .routes(routes!(tasks::donors))
        .routes(routes!(tasks::resume_schedule))
        .routes(routes!(blocked::list))
        .routes(routes!(blocked::review, blocked::dismiss))
        .routes(routes!(blocked::release))
        .routes(routes!(workloads::choices, workloads::place))
        .routes(routes!(workloads::components))
        .routes(routes!(workloads::queues))
        .routes(routes!(workloads::capacity))
        .routes(routes!(workloads::fit))
        .routes(routes!(waiting::list))
        .routes(routes!(waiting::ways))
        .routes(routes!(info::doctor))
        .routes(routes!(usage::usage))
        .routes(routes!(usage::chart))
        .routes(routes!(usage::billed))
        .routes(routes!(flight::incidents))
        .routes(routes!(flight::acknowledge))
        .routes(routes!(flight::events))
        .routes(routes!(flight::search))
        .routes(routes!(flight::run))
        .routes(routes!(flight::reliability))
        .split_for_parts();
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("bearer", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let problem = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
    let problem = ResponseBuilder::new()
        .description("A problem, as in RFC 9457")
        .content("application/problem+json", problem)
        .build();
    for item in document.paths.paths.values_mut() {
        for operation in
            [&mut item.get, &mut item.post, &mut item.put, &mut item.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".into(), problem.clone().into());
        }
    }
    (router, document)
}

/// The API for a command in this process, whose user is whoever holds the kubeconfig.
pub fn command_router(app: Arc<App>) -> Router {
    let (identity, attempt) = (Extension(Identity::local()), Extension(audit::Attempt::default()));
    api().0.layer(identity).layer(attempt).with_state(app)
}

pub fn router(app: Arc<App>) -> Router {
    let (api, document) = api();
    let api = api
        .route("/api/v1/openapi.json", get(Json(document)))
        .route("/auth/no-access", get(sign_in::no_access))
        .route(
            "/api/{*rest}",
            any(async || {
                Failure::NotFound("There is no such route. See /api/v1/openapi.json.".into())
            }),
        )
        .method_not_allowed_fallback(async || Failure::WrongMethod)
        .layer(from_fn_with_state(app.clone(), entrance::authenticate))
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest));
    let site = api
        .route("/auth/login", get(sign_in::login))
        .route("/auth/callback", get(sign_in::callback))
        .route("/auth/logout", post(sign_in::logout))
        .fallback(get(page::serve))
        .layer(from_fn_with_state(app.clone(), entrance::same_site))
        .layer(from_fn_with_state(app.clone(), audit::log_refusals))
        // Probes come with the Pod's address as their Host.
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(probes::ready))
        .with_state(app.clone());
    Router::new()
        .fallback_service(site)
        .layer(from_fn_with_state(app.clone(), entrance::enter))
        .layer(from_fn_with_state(app, probes::close_while_draining))
}
