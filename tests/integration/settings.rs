//! Flags, variables and secret files.

use std::collections::HashMap;

use ms365_mcp::{
    base::config::{Config, Credential, Problems},
    cli,
};

use crate::support::assert_has;

const GUID: &str = "11111111-2222-3333-4444-555555555555";

fn read(arguments: &[&str], variables: &[(&str, &str)]) -> Result<Config, Problems> {
    let arguments: Vec<_> = arguments.iter().map(ToString::to_string).collect();
    let variables: HashMap<_, _> =
        variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    Config::read(&cli::serve_settings(&arguments, &variables).unwrap())
}

#[test]
fn all_problems_are_reported_together_and_no_secret_is_echoed() {
    let arguments = [
        "--listen",
        "0.0.0.0:80",
        "--tenant-id",
        "contoso.com",
        "--preset",
        "fles",
        "--graph-base-url",
        "http://graph.example",
    ];
    let variables = [
        ("MS365_MCP_DATABASE_URL", "mysql://user:hunter2@db/x"),
        ("MS365_MCP_OAUTH_CLIENTS", r#"[{"redirect_uris": "hunter2"}]"#),
        ("MS365_MCP_REDIS_URL_FILE", "/no/such/file"),
        ("MS365_MCP_ALLOW_WRITES", "maybe"),
        ("MS365_MCP_RATE_LIMIT", "-1"),
    ];
    let report = read(&arguments, &variables).err().unwrap().to_string();
    let named = "public-url tenant-id client-id client-secret preset graph-base-url database-url encryption-key oauth-clients redis-url allow-writes rate-limit";
    named.split(' ').for_each(|name| assert_has(&report, &format!("--{name} (MS365_MCP_")));
    assert!(!report.contains("hunter2"));
}

#[test]
fn a_secret_comes_from_its_file_and_a_flag_beats_a_variable() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "from the file\r\n").unwrap();
    let mut variables = vec![
        ("MS365_MCP_TENANT_ID", GUID),
        ("MS365_MCP_CLIENT_ID", GUID),
        ("MS365_MCP_CLIENT_SECRET_FILE", file.path().to_str().unwrap()),
        ("MS365_MCP_LISTEN", "0.0.0.0:80"),
        ("MS365_MCP_REDIS_URL", ""),
        ("MS365_MCP_ALLOW_WRITES", "Yes"),
        ("MS365_MCP_CLOUD_TYPE", "china"),
    ];
    let config = read(&["--http", "4000", "--work-mode"], &variables).unwrap();
    assert!(matches!(&config.microsoft.credential, Credential::Secret(secret) if secret.expose() == "from the file"));
    assert_eq!(config.http.listen.to_string(), "127.0.0.1:4000");
    assert!(config.redis.is_none() && config.tools.allow_writes && config.microsoft.graph_url.ends_with(".cn"));

    variables.push(("READ_ONLY", "1"));
    assert!(!read(&["--http", "4000"], &variables).unwrap().tools.allow_writes);
    variables.push(("MS365_MCP_CLIENT_SECRET", "inline"));
    assert_has(&read(&[], &variables).err().unwrap().to_string(), "not both");
}
