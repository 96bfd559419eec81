// Starts the MCP server that the arguments name and calls it with the official client.
// Reads a JSON list of calls from stdin, and prints what the server answered as JSON.
import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { type CallToolRequest, CallToolResultSchema, McpError } from "@modelcontextprotocol/sdk/types.js";

interface Answer {
  isError: boolean;
  text: string;
}

const calls: CallToolRequest["params"][] = JSON.parse(readFileSync(0, "utf8")) ?? [];
const [command, ...args]: string[] = process.argv.slice(2);

const client: Client = new Client({ name: "image-test", version: "1" });
// The client reports here any line of the server's stdout that is not JSON-RPC.
client.onerror = (error: Error): void => {
  console.error(error);
  process.exitCode = 1;
};
// By default the client would pass on too little for docker to find its engine.
await client.connect(new StdioClientTransport({ command, args, env: process.env as Record<string, string> }));

const tools: string[] = (await client.listTools()).tools.map((tool): string => tool.name);
const answers: Answer[] = [];
for (const call of calls) {
  try {
    const { isError, content } = CallToolResultSchema.parse(await client.callTool(call));
    answers.push({ isError: isError ?? false, text: content.map((part): string => (part.type === "text" ? part.text : "")).join("") });
  } catch (error: unknown) {
    // Some tools report a failure as an error of the protocol.
    if (!(error instanceof McpError)) throw error;
    answers.push({ isError: true, text: error.message });
  }
}
console.log(JSON.stringify({ version: client.getServerVersion()?.version, tools, answers }));
await client.close();
