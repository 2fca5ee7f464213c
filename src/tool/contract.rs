//! A tool describes itself; the pipeline does the rest.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{Call, ToolError, arguments};

/// Declared by the tool, never inferred from an HTTP method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Read,
    Write,
    Destructive,
}

impl Effect {
    /// The weakest runner that takes a tool of this effect.
    pub fn runner(self) -> &'static str {
        match self {
            Self::Read => "run_read",
            Self::Write => "run_write",
            Self::Destructive => "run_destructive",
        }
    }
}

pub struct Spec {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    pub effect: Effect,
    /// Listed by default; the others are found by search.
    pub everyday: bool,
    pub presets: &'static [&'static str],
    /// Any one is enough. The first is the one to grant, and the last the narrowest.
    pub scopes: &'static [&'static str],
    /// The calls to Microsoft that do its job.
    pub requests: &'static [&'static str],
    /// Its names in other servers.
    pub replaces: &'static [&'static str],
    /// Other words that people use for its job.
    pub keywords: &'static str,
}

#[derive(Debug)]
pub struct Output {
    pub text: String,
    /// Follows as a block of its own, where the text must stay exactly as it is.
    pub remark: Option<String>,
    pub picture: Option<office::Picture>,
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self { text, remark: None, picture: None }
    }
}

type Handler = Box<dyn Fn(Call, Map<String, Value>) -> BoxFuture<'static, Result<Output, ToolError>> + Send + Sync>;

pub(super) enum Action {
    Handle(Handler),
    FindTools,
    /// Runs another tool whose effect is no stronger than this one's.
    Run,
}

pub struct Tool {
    pub spec: Spec,
    pub schema: Arc<Map<String, Value>>,
    pub(super) action: Action,
}

impl Tool {
    /// The arguments' type is both the schema and the validation.
    pub fn new<A, F>(spec: Spec, handle: fn(Call, A) -> F) -> Self
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
        F: Future<Output = Result<Output, ToolError>> + Send + 'static,
    {
        let handler: Handler =
            Box::new(move |call, given| Box::pin(async move { handle(call, arguments::parse(given)?).await }));
        Self::with_action::<A>(spec, Action::Handle(handler))
    }

    pub(super) fn with_action<A: JsonSchema>(spec: Spec, action: Action) -> Self {
        Self { spec, schema: Arc::new(arguments::schema_of::<A>()), action }
    }

    /// Whether it is `find_tools` or a runner, which no filter removes.
    pub(super) fn is_gateway(&self) -> bool {
        !matches!(self.action, Action::Handle(_))
    }
}
