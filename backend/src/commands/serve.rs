//! Start-up and shutdown.

use super::{cli::Serve, logging, stopping::Signals};
use crate::{
    auth::SignIn,
    changes::AuditLog,
    clock::Clock,
    cwic::Program,
    database::Location,
    http::{self, App, Surroundings},
    k8s::Connection,
    settings::{Format, Settings, Tls},
};
use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use axum_server::tls_rustls::RustlsConfig;
use std::{net::SocketAddr, process::ExitCode, sync::Arc};
use tokio::{net::TcpListener, task::JoinHandle};

pub fn command(flags: Serve) -> Result<ExitCode> {
    let kubeconfig = flags.kubeconfig.clone();
    let settings = Settings::load(flags.settings.as_deref())?;
    let settings = flags.apply_to(settings);
    run(settings.log_format, async {
        for cluster in &settings.clusters {
            if let (Some(own), Some(given)) = (&cluster.kubeconfig, &kubeconfig)
                && own != given
            {
                tracing::warn!(
                    "--kubeconfig does not replace {}: its entry in the settings has no context \
                     to tell it from the other clusters",
                    own.display()
                );
            }
        }
        configured(settings).await
    })
}

async fn configured(settings: Settings) -> Result<(App, TcpListener)> {
    let connections = settings.clusters.iter().map(Connection::configured);
    let connections = connections.collect::<Result<_>>()?;
    let cwic = Box::new(Program::new(&settings)?);
    let listener = bind(&settings.listen).await?;
    let surroundings = Surroundings {
        address: listener.local_addr()?,
        database: Location::configured(&settings)?,
        audit: AuditLog::new(std::io::stdout()),
        clock: Clock::default(),
        connections,
        cwic,
    };
    let app = App::start(settings, surroundings)?;
    app.database.check_pooler().await?;
    Ok((app, listener))
}

pub async fn bind(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| {
        format!("cannot listen on {address} (choose another HOST:PORT with --listen)")
    })
}

pub fn run(
    log_format: Format,
    start: impl Future<Output = Result<(App, TcpListener)>>,
) -> Result<ExitCode> {
    let _log = logging::start(log_format);
    super::block_on(async {
        let (app, listener) = start.await?;
        serve(Arc::new(app), listener).await?;
        Ok(ExitCode::SUCCESS)
    })
}

async fn serve(app: Arc<App>, listener: TcpListener) -> Result<()> {
    if let Some(address) = &app.settings.metrics_listen {
        let metrics = axum::serve(bind(address).await?, http::metrics_router(app.clone()));
        tokio::spawn(metrics.into_future());
    }
    if let Some(guard) = &app.guard {
        guard.listen().await?;
    }
    let signals = Signals::listen()?;
    #[cfg(all(unix, debug_assertions))]
    app.clock.skip_on_signal()?;
    let server = match &app.settings.tls {
        Some(tls) => serve_https(&app, listener, tls).await?,
        None => serve_http(&app, listener),
    };
    announce(&app);
    app.background.start();
    signals.drained(&app).await;
    app.shut_down(server).await;
    Ok(())
}

/// The task ends once Pooldeck is stopping and every request has been answered.
fn serve_http(app: &Arc<App>, listener: TcpListener) -> JoinHandle<std::io::Result<()>> {
    let service = http::router(app.clone()).into_make_service_with_connect_info::<SocketAddr>();
    // Small stream frames must not wait for an acknowledgement.
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    let stopping = app.stopping.clone().cancelled_owned();
    tokio::spawn(axum::serve(listener, service).with_graceful_shutdown(stopping).into_future())
}

async fn serve_https(
    app: &Arc<App>,
    listener: TcpListener,
    tls: &Tls,
) -> Result<JoinHandle<std::io::Result<()>>> {
    let config = RustlsConfig::from_pem_file(&tls.cert_file, &tls.key_file).await;
    let config = config.context("cannot load tls.certFile and tls.keyFile")?;
    let service = http::router(app.clone()).into_make_service_with_connect_info::<SocketAddr>();
    let handle = axum_server::Handle::new();
    let server = axum_server::from_tcp_rustls(listener.into_std()?, config)?.handle(handle.clone());
    let stopping = app.stopping.clone();
    tokio::spawn(async move {
        stopping.cancelled().await;
        handle.graceful_shutdown(None);
    });
    Ok(tokio::spawn(server.serve(service)))
}

fn announce(app: &App) {
    let SignIn::Local(local) = &app.sign_in else {
        return tracing::info!(url = app.site.url("/"), "Pooldeck is running");
    };
    let link = local.link(&app.site);
    // A token that the user fixed is a secret of theirs, and stays out of the output.
    let shown = if local.is_fixed {
        format!("{}?token=$POOLDECK_TOKEN", app.site.url("/"))
    } else {
        link.clone()
    };
    let what = if app.demo { " a simulated cluster" } else { "" };
    println!("Pooldeck is running{what} at {shown}");
    if !app.settings.no_open && open::that_detached(link).is_err() {
        println!("No browser could be opened. Open the link yourself.");
    }
}
