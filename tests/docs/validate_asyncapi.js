// Has the AsyncAPI Initiative's own parser check a document. Run by `make lint-asyncapi`.
const { readFileSync } = require("node:fs");
const { Parser } = require("@asyncapi/parser");

const WARNING = 1;

new Parser().validate(readFileSync(process.argv[2], "utf8")).then((diagnostics) => {
  const problems = diagnostics.filter(({ severity }) => severity <= WARNING);
  for (const { path, message } of problems) console.error(`${path.join("/")}: ${message}`);
  process.exitCode = problems.length ? 1 : 0;
});
