//! Every call, direct or through a runner, passes here: availability, arguments, scopes, the tool, the audit record.

use std::{sync::Arc, time::Instant};

use serde_json::{Map, Value};

use super::{
    Call, Effect, Output, Registry, Services, Tool, ToolError, arguments,
    call::{Confirmation, Trail},
    contract::Action,
    discovery::{self, RunArguments},
};
use crate::{
    auth::{Auth, Caller},
    base::telemetry::AUDIT,
    microsoft::graph::{self, Graph, scopes},
};

pub struct Invocation {
    pub caller: Arc<Caller>,
    pub tool: String,
    pub arguments: Map<String, Value>,
    /// The digest of a preview that the person has accepted.
    pub accepted_preview: Option<String>,
}

pub struct Pipeline {
    pub registry: Registry,
    pub services: Arc<Services>,
    pub graph: Arc<graph::Service>,
    pub auth: Arc<Auth>,
}

impl Pipeline {
    /// `abandoned` resolves when the client has gone. That stops a read; a write always runs to its end.
    pub async fn call(
        &self,
        mut invocation: Invocation,
        abandoned: impl Future<Output = ()>,
    ) -> Result<Output, ToolError> {
        let (started, trail) = (Instant::now(), Arc::<Trail>::default());
        let resolved = self.resolve(&mut invocation);
        let effect = resolved.as_ref().ok().map(|tool| tool.spec.effect);
        let outcome = match resolved {
            Ok(tool) => tokio::select! {
                outcome = self.run(tool, &mut invocation, trail.clone()) => outcome,
                () = abandoned, if effect == Some(Effect::Read) => Err(ToolError::caller("The call was cancelled.")),
            },
            Err(error) => Err(error),
        };
        // The name is the caller's own text unless it is one of ours.
        let tool =
            self.registry.all().map(|tool| tool.spec.name).find(|name| *name == invocation.tool).unwrap_or("unknown");
        if let Err(ToolError::Internal(cause)) = &outcome {
            tracing::error!(tool, cause, "a tool call failed");
        }
        let Caller { user, client, .. } = &*invocation.caller;
        tracing::info!(
            target: AUDIT,
            upn = user.upn,
            tenant_id = user.tenant_id,
            user_id = user.object_id,
            client,
            tool,
            item = trail.target.get(),
            version = trail.version.get(),
            outcome = outcome.as_ref().map_or_else(ToolError::outcome, |_| "ok"),
            duration_ms = started.elapsed().as_millis() as u64,
            "tool call",
        );
        outcome
    }

    /// Unwraps a runner, leaving the invocation as if the tool had been called directly.
    fn resolve(&self, invocation: &mut Invocation) -> Result<&Tool, ToolError> {
        let called = self.registry.get(&invocation.tool)?;
        arguments::repair(&mut invocation.arguments, &called.schema);
        if !matches!(called.action, Action::Run) {
            return Ok(called);
        }
        // A preview says to add `confirm` to the call, and models put it at either level.
        let confirm = invocation.arguments.shift_remove_entry("confirm");
        let RunArguments { tool, arguments } = arguments::parse(std::mem::take(&mut invocation.arguments))?;
        (invocation.tool, invocation.arguments) = (tool, arguments);
        invocation.arguments.extend(confirm);
        let tool = self.registry.get(&invocation.tool)?;
        if tool.spec.effect > called.spec.effect {
            let (name, runner) = (tool.spec.name, tool.spec.effect.runner());
            return Err(ToolError::Denied(format!(
                "{} cannot run {name}, which changes more than it may. Use {runner}.",
                called.spec.name
            )));
        }
        arguments::repair(&mut invocation.arguments, &tool.schema);
        Ok(tool)
    }

    async fn run(&self, tool: &Tool, invocation: &mut Invocation, trail: Arc<Trail>) -> Result<Output, ToolError> {
        let mut given = std::mem::take(&mut invocation.arguments);
        let handle = match &tool.action {
            Action::Handle(handle) => handle,
            Action::FindTools => return discovery::find(&self.registry, arguments::parse(given)?),
            Action::Run => return Err(ToolError::caller("A runner cannot run a runner. Name the tool itself.")),
        };
        let caller = invocation.caller.clone();
        let may_write = tool.spec.effect != Effect::Read;
        let graph = Graph::new(self.graph.clone(), self.auth.tokens_of(caller.clone()), caller.user.key(), may_write);
        check_scopes(tool, &graph.token().await?.scopes)?;
        let confirm = (tool.spec.effect == Effect::Destructive).then(|| given.shift_remove("confirm")).flatten();
        let confirmation = match invocation.accepted_preview.take() {
            Some(digest) => Confirmation::OfPreview(digest),
            None if confirm == Some(Value::Bool(true)) => Confirmation::Argument,
            None => Confirmation::Absent,
        };
        handle(
            Call { services: self.services.clone(), graph, tool: tool.spec.name, caller, confirmation, trail },
            given,
        )
        .await
    }
}

/// If Entra named no scopes, Graph decides.
fn check_scopes(tool: &Tool, held: &[String]) -> Result<(), ToolError> {
    let wanted = tool.spec.scopes;
    let is_held = |scope: &&str| held.iter().any(|own| scopes::covers(own, scope));
    if held.is_empty() || wanted.is_empty() || wanted.iter().any(is_held) {
        return Ok(());
    }
    Err(ToolError::Denied(format!(
        "{} needs one of the Graph permissions {}, and this server's Entra app has none of them. \
         An administrator can grant one; other tools still work.",
        tool.spec.name,
        wanted.join(", ")
    )))
}
