//! A small MCP client with a browser of its own, for the tour. It knows only the MCP URL, and finds the rest
//! as any client would.

use anyhow::{Context, bail, ensure};
use reqwest::{Response, header};
use scraper::{Html, Selector};
use serde_json::{Value, json};
use url::Url;

use crate::base::{crypto, outbound::Outbound};

/// Never fetched: the code is read off the redirect.
pub const REDIRECT_URI: &str = "http://127.0.0.1/callback";
const PROTOCOL_VERSION: &str = "2025-11-25";
const MAX_STEPS: usize = 12;

/// A form's action, and the fields that pressing one of its buttons sends.
pub type Submission = (Url, Vec<(String, String)>);

/// Presses the button with this value, or else the first.
pub fn press(page_url: &Url, html: &str, value: &str) -> anyhow::Result<Submission> {
    let page = Html::parse_document(html);
    let select = |css| Selector::parse(css).expect("a valid selector");
    let (forms, inputs, buttons) = (select("form"), select("input"), select("button"));
    let text =
        || page.select(&select("main, body")).next_back().into_iter().flat_map(|main| main.text()).collect::<String>();
    let form = page.select(&forms).next().with_context(|| format!("the page has no form: {}", text().trim()))?;
    let button =
        form.select(&buttons).find(|button| button.attr("value") == Some(value)).or(form.select(&buttons).next());
    let fields = form
        .select(&inputs)
        .chain(button)
        .filter_map(|field| Some((field.attr("name")?.to_owned(), field.attr("value")?.to_owned())));
    Ok((page_url.join(form.attr("action").unwrap_or_default())?, fields.collect()))
}

/// Keeps cookies, and follows redirects only when asked.
pub fn browser() -> reqwest::Client {
    Outbound::default().loopback_client().cookie_store(true).build().expect("a client without TLS roots always builds")
}

/// Follows redirects and submits forms as `upn`, until the browser is sent to a URL that starts with `destination`.
pub async fn browse(browser: &reqwest::Client, start: Url, upn: &str, destination: &str) -> anyhow::Result<Url> {
    let mut response = browser.get(start).send().await?;
    for _ in 0..MAX_STEPS {
        let here = response.url().clone();
        let request = match response.headers().get(header::LOCATION) {
            Some(location) => match here.join(location.to_str()?)? {
                next if next.as_str().starts_with(destination) => return Ok(next),
                next => browser.get(next),
            },
            None => {
                let (action, fields) = press(&here, &response.text().await?, upn)?;
                browser.post(action).form(&fields)
            }
        };
        response = request.send().await?;
    }
    bail!("the sign-in did not end within {MAX_STEPS} steps")
}

pub fn query_value(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

async fn json_of(response: Response) -> anyhow::Result<Value> {
    let (url, status) = (response.url().clone(), response.status());
    ensure!(status.is_success(), "{url} answered {status}: {}", response.text().await?);
    Ok(response.json().await?)
}

fn text<'a>(document: &'a Value, pointer: &str) -> anyhow::Result<&'a str> {
    document.pointer(pointer).and_then(Value::as_str).with_context(|| format!("an answer lacks {pointer}"))
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub mcp_url: String,
    pub bearer: String,
}

#[derive(Debug)]
pub struct ToolResult {
    pub text: String,
    pub is_error: bool,
}

impl Client {
    pub fn with_bearer(mcp_url: &str, bearer: &str) -> Self {
        Self { http: browser(), mcp_url: mcp_url.to_owned(), bearer: bearer.to_owned() }
    }

    /// Discovers the OAuth server, registers, has the person approve and sign in, and redeems the code.
    pub async fn sign_in(mcp_url: &str, client_name: &str, upn: &str) -> anyhow::Result<Self> {
        let http = browser();
        let refused = http.post(mcp_url).send().await?;
        let challenge =
            refused.headers().get(header::WWW_AUTHENTICATE).context("the server asked for no sign-in")?.to_str()?;
        let metadata_url = challenge.split('"').nth(1).context("the challenge names no metadata")?;
        let resource = json_of(http.get(metadata_url).send().await?).await?;
        let server_url =
            format!("{}/.well-known/oauth-authorization-server", text(&resource, "/authorization_servers/0")?);
        let server = json_of(http.get(server_url).send().await?).await?;

        let registration =
            json!({"client_name": client_name, "redirect_uris": [REDIRECT_URI], "token_endpoint_auth_method": "none"});
        let client =
            json_of(http.post(text(&server, "/registration_endpoint")?).json(&registration).send().await?).await?;
        let verifier = crypto::random_token();
        let common =
            [("client_id", text(&client, "/client_id")?), ("redirect_uri", REDIRECT_URI), ("resource", mcp_url)];
        let challenge = crypto::digest(&verifier);
        let request = [("response_type", "code"), ("code_challenge", &challenge), ("code_challenge_method", "S256")];
        let start = Url::parse_with_params(text(&server, "/authorization_endpoint")?, [common, request].concat())?;
        let answer = browse(&http, start, upn, REDIRECT_URI).await?;

        let code = query_value(&answer, "code").with_context(|| format!("the sign-in was refused: {answer}"))?;
        let redemption = [("grant_type", "authorization_code"), ("code", &code), ("code_verifier", &verifier)];
        let tokens =
            json_of(http.post(text(&server, "/token_endpoint")?).form(&[common, redemption].concat()).send().await?)
                .await?;
        Ok(Self::with_bearer(mcp_url, text(&tokens, "/access_token")?))
    }

    pub fn post(&self, method: &str, params: Value) -> reqwest::RequestBuilder {
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let request = self.http.post(&self.mcp_url).bearer_auth(&self.bearer).json(&message);
        request
            .header("mcp-protocol-version", PROTOCOL_VERSION)
            .header(header::ACCEPT, "application/json, text/event-stream")
    }

    pub async fn request(&self, method: &str, params: Value) -> anyhow::Result<Value> {
        let mut answer = json_of(self.post(method, params).send().await?).await?;
        ensure!(answer["error"].is_null(), "{method} failed: {}", answer["error"]);
        Ok(answer["result"].take())
    }

    pub async fn initialize(&self) -> anyhow::Result<Value> {
        let client = json!({"name": "tour", "version": env!("CARGO_PKG_VERSION")});
        self.request(
            "initialize",
            json!({"protocolVersion": PROTOCOL_VERSION, "capabilities": {}, "clientInfo": client}),
        )
        .await
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> anyhow::Result<ToolResult> {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments})).await?;
        Ok(ToolResult { text: text(&result, "/content/0/text")?.to_owned(), is_error: result["isError"] == true })
    }
}
