// Runs commands of mcpdo, the Inspector's client that keeps a connection open. Each is a JSON line of words.
// They run in this one process, since loading the Inspector takes far longer than a call does.
const path = require("node:path");
const readline = require("node:readline");

async function main() {
  const inspector = path.join(process.env.NODE_PATH, "@modelcontextprotocol/inspector");
  const { runMcp } = await import(path.join(inspector, "clients/mcpdo/build/mcp-bin.js"));
  const mcpdo = (words) => runMcp(["node", "mcpdo", "--format", "json", ...words]);
  for await (const line of readline.createInterface({ input: process.stdin })) {
    // It also throws for a tool's error, once it has printed that.
    await mcpdo(JSON.parse(line)).catch((error) => console.error(String(error)));
    console.log("\nEND");
  }
  await mcpdo(["daemon", "stop"]); // it holds the connection, and would outlive the test
}

main();
