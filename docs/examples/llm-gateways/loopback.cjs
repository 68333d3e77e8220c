// Preload this with `node -r`. It keeps a gateway on 127.0.0.1, with an empty environment and a home that is thrown
// away. Any other connection is refused, and noted in refused.log.
const fs = require("node:fs");
const net = require("node:net");
const os = require("node:os");
const path = require("node:path");

const LOOPBACK = "127.0.0.1";
const home = fs.mkdtempSync(path.join(os.tmpdir(), "gateway-"));
process.on("exit", () => fs.rmSync(home, { recursive: true, force: true }));
process.on("SIGTERM", () => process.exit());

// claude-code-router reads its config only from the home folder.
if (process.env.CCR_CONFIG) {
  fs.cpSync(process.env.CCR_CONFIG, path.join(home, ".claude-code-router", "config.json"));
}
for (const name of Object.keys(process.env)) delete process.env[name];
Object.assign(process.env, { HOME: home, TMPDIR: home });

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (place, ...rest) {
  return listen.call(this, Number(place?.port ?? place), LOOPBACK, rest.find((one) => typeof one === "function"));
};

const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...given) {
  const [first, second] = given.flat();
  const host = typeof first === "object" ? first.host : second;
  if (host === LOOPBACK) return connect.apply(this, given);
  fs.appendFileSync("refused.log", `${host}\n`);
  process.nextTick(() => this.destroy(new Error(`${host} is not ${LOOPBACK}`)));
  return this;
};
