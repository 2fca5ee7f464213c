// Usage: node client.ts MCP_URL legacy|auto
//
// Signs in, then runs one JSON command for each line of input. It prints {"result": ...} after each,
// and {"open": URL} when it needs a browser.

import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { prepareSignIn } from "./provider.ts";

type Answer = "accept" | "decline";
type Command =
  { do: "version" } | { do: "list" } | { do: "call"; tool: string; arguments: Record<string, unknown>; answer: Answer };

function print(message: object): void {
  console.log(JSON.stringify(message));
}

async function signIn(client: Client, url: URL): Promise<void> {
  const { provider, callback } = await prepareSignIn((open) => print({ open }));
  const newTransport = () => new StreamableHTTPClientTransport(url, { authProvider: provider });
  const anonymous = newTransport();
  try {
    await client.connect(anonymous);
  } catch (error) {
    if (!(error instanceof UnauthorizedError)) throw error;
    await anonymous.finishAuth(await callback);
    return client.connect(newTransport());
  }
  throw new Error("the server let a client in without a sign-in");
}

async function run(client: Client, command: Command): Promise<unknown> {
  switch (command.do) {
    case "version":
      return client.getNegotiatedProtocolVersion();
    case "list":
      return (await client.listTools()).tools.map((tool) => tool.name);
    case "call": {
      const questions: string[] = [];
      client.setRequestHandler("elicitation/create", (request) => {
        questions.push(request.params.message);
        return command.answer === "accept" ? { action: "accept", content: {} } : { action: "decline" };
      });
      const result = await client.callTool({ name: command.tool, arguments: command.arguments });
      const text = result.content.map((block) => (block.type === "text" ? block.text : "")).join("");
      return { text, isError: result.isError ?? false, questions };
    }
  }
}

const [url, mode] = process.argv.slice(2);
if (url === undefined || (mode !== "legacy" && mode !== "auto")) {
  throw new Error("usage: node client.ts MCP_URL legacy|auto");
}
const client = new Client(
  { name: "ms365-mcp-interop", version: "1.0.0" },
  { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode } },
);
const commands = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
await signIn(client, new URL(url));
for await (const line of commands) {
  print({ result: await run(client, JSON.parse(line) as Command) });
}
await client.close();
