use std::sync::Arc;

use super::Context;
use crate::wiring::SystemClock;
use crate::{ExitStatus, Instance};

pub async fn run_serve(context: &Context) -> anyhow::Result<ExitStatus> {
    let instance = Instance::start_instance(&context.settings, Arc::new(SystemClock)).await?;
    instance.run_until(stop_signal()?).await.map(|()| ExitStatus::Success)
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
