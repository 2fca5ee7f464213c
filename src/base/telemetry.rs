//! Structured logs, on standard error.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use super::config::{LogConfig, LogFormat};

/// The target of audit records, which are written at every log level.
pub const AUDIT: &str = "audit";

pub fn init(config: &LogConfig) {
    // Libraries stay at `warn` or quieter: below that they print whole messages, tokens included.
    let targets = Targets::new()
        .with_default(config.level.min(tracing::Level::WARN))
        .with_target(env!("CARGO_CRATE_NAME"), config.level)
        .with_target(AUDIT, config.audit.then_some(tracing::Level::INFO));
    let layer = fmt::layer().with_writer(stderr);
    let layer = match config.format {
        LogFormat::Json => layer.json().flatten_event(true).with_span_list(false).boxed(),
        LogFormat::Text => layer.with_ansi(stderr().is_terminal()).boxed(),
    };
    tracing_subscriber::registry().with(layer).with(targets).init();
}
