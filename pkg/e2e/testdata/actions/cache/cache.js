const fs = require("fs");
const { E2E_CACHE: store, INPUT_PATH: folder, INPUT_KEY: key, "INPUT_RESTORE-KEYS": prefixes, ...env } = process.env;

if (!env.STATE_restored) {
  fs.appendFileSync(env.GITHUB_STATE, "restored=true\n");
  const entries = fs.existsSync(store) ? fs.readdirSync(store) : [];
  const [found] = `${key} ${prefixes}`.trim().split(/\s+/).flatMap(prefix => entries.filter(name => name.startsWith(prefix)));
  if (found) fs.cpSync(`${store}/${found}`, folder, { recursive: true });
} else if (!/^issue|^workflow_run/.test(env.GITHUB_EVENT_NAME)) {
  fs.cpSync(folder, `${store}/${key}`, { recursive: true });
}
