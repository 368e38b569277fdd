// PostGraphile as its production guide advises: a process per core, no debugging aids.
// Usage: node postgraphile.cjs PORT DATABASE_URL JWT_SECRET [ROLE]
const cluster = require("node:cluster");
const { createServer } = require("node:http");
const { availableParallelism } = require("node:os");

const jwt = require("jsonwebtoken");
const { postgraphile } = require("postgraphile");
const { makePgService } = require("postgraphile/adaptors/pg");
const { grafserv } = require("postgraphile/grafserv/node");
const { PostGraphileAmberPreset } = require("postgraphile/presets/amber");

const [port, connectionString, secret, role] = process.argv.slice(2);

if (cluster.isPrimary) {
  for (let i = 0; i < availableParallelism(); i++) cluster.fork();
} else {
  // Verified tokens are remembered, as keysetd remembers them. They are passed on as
  // pgSettings only for a role's policies, because that costs a transaction a page.
  const verified = new Map();
  const context = ({ node }) => {
    const token = node.req.headers.authorization.slice("Bearer ".length);
    if (!verified.has(token)) verified.set(token, jwt.verify(token, secret));
    const claims = verified.get(token);
    return role ? { pgSettings: { role, "jwt.claims.sub": claims.sub } } : { claims };
  };
  const server = createServer();
  postgraphile({
    extends: [PostGraphileAmberPreset],
    pgServices: [makePgService({ connectionString, schemas: ["public"], pubsub: false })],
    grafast: { context, explain: false },
    grafserv: { graphiql: false, watch: false, websockets: false },
  })
    .createServ(grafserv)
    .addTo(server)
    .then(() => server.listen(Number(port), "127.0.0.1"));
}
