// Checks who imports whom, for `npm run lint`. Imports of types count. The argument is the tree to check, if not this one.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path/posix';
import { fileURLToPath } from 'node:url';
import { parseSync } from '@swc/core';

/** A folder imports only those after it. The last stands for the loose files in lib/. */
const LAYERS = `
  bin lambdas bench
  local-cloud
  lib/docs lib/cli lib/ui lib/stack lib/deploy lib/client
  statemachines
  lib/api lib/export
  lib/operations
  lib/stages
  lib/inspect
  lib/engine
  lib/addons lib/resources lib/agent lib/access
  lib/store lib/aws lib/pki
  lib/protocol
  lib/import lib/spec
  lib/*
`.match(/\S+/g);

/** What the order would allow, and is refused all the same: the importing file, what it imports, and why not. */
const BANS = [
  [
    /^lambdas\//,
    /^(bench|local-cloud|statemachines\/(index|sweep|shared\/(definition|states))|lib\/(docs|cli|ui|stack))\b/,
    'a function carries no tooling',
  ],
  [/^(lambdas|lib\/(?!stack\/|docs\/))/, /^(aws-cdk-lib|constructs)\b/, 'the CDK is for making templates'],
  [/^(statemachines|lib\/stack)\//, /^@aws-sdk\//, 'making a template calls no AWS API'],
  [
    /^lib\/(cli|ui)\//,
    /^lib\/(stack|operations|stages|inspect|engine|addons|resources|store)\//,
    'it uses the HTTP API',
  ],
  [/^(lambdas|statemachines|lib\/(?!agent\/))/, /^lib\/agent\//, 'the agent runs only on machines'],
  [/^lib\/agent\//, /^lib\/store\/table\//, 'machines cannot reach the table'],
  [
    /^lib\/(spec|import)\//,
    /^(@aws-sdk\/|node:(fs|child_process|net|https?)\b)/,
    'the spec and the importers are pure',
  ],
  [/^lib\/ui\/page\//, /^(@aws-sdk\/|node:)/, 'the page runs in a browser'],
];

/** Every module that a syntax tree names in an `import`, an `export from` or an `import()`. */
function specifiersIn(node) {
  if (typeof node !== 'object' || node === null) return [];
  const called = node.callee?.type === 'Import' ? node.arguments[0].expression : undefined;
  const named = node.type === 'TsImportType' ? node.argument : (called ?? node.source);
  return [...(named?.type === 'StringLiteral' ? [named.value] : []), ...Object.values(node).flatMap(specifiersIn)];
}

/** One shortest cycle through each node that no earlier cycle has passed. */
function cyclesIn(edges) {
  const leaving = new Map();
  for (const edge of edges) leaving.set(edge.from, [...(leaving.get(edge.from) ?? []), edge]);
  const cycles = [];
  for (const start of leaving.keys()) {
    if (cycles.flat().some(({ from }) => from === start)) continue;
    const routes = new Map(leaving.get(start).map((edge) => [edge.to, [edge]]));
    for (const [node, route] of routes) {
      for (const edge of leaving.get(node) ?? []) if (!routes.has(edge.to)) routes.set(edge.to, [...route, edge]);
    }
    if (routes.has(start)) cycles.push(routes.get(start));
  }
  return cycles;
}

process.chdir(process.argv[2] ?? fileURLToPath(new URL('..', import.meta.url)));
const files = new Set(
  [...new Set(LAYERS.map((layer) => layer.split('/')[0]))]
    .filter((top) => existsSync(top))
    .flatMap((top) => readdirSync(top, { recursive: true }).map((path) => join(top, path)))
    .filter((file) => /\.tsx?$/.test(file))
    .sort(),
);
const imports = [...files].flatMap((from) => {
  const tree = parseSync(readFileSync(from, 'utf8'), { syntax: 'typescript', tsx: from.endsWith('.tsx') });
  return [...new Set(specifiersIn(tree))].map((specifier) => {
    const path = specifier.startsWith('.') && join(dirname(from), specifier);
    const to = path
      ? (['.ts', '.tsx', '/index.ts'].map((end) => path + end).find((f) => files.has(f)) ?? path)
      : specifier;
    return { from, to, text: `${from} imports ${to}` };
  });
});
const inside = imports.filter(({ to }) => files.has(to));
const betweenFolders = inside
  .map(({ from, to, text }) => ({ from: dirname(from), to: dirname(to), text }))
  .filter(({ from, to }) => from !== to);

const rank = (file) => LAYERS.findIndex((layer) => file.startsWith(`${layer}/`) || layer === `${dirname(file)}/*`);
const cycleText = (kind) => (cycle) => [`A cycle of ${kind}:`, ...cycle.map(({ text }) => text)].join('\n  ');
const problems = [
  ...[...files].filter((file) => rank(file) < 0).map((file) => `${file} is in no layer: list its folder.`),
  ...inside
    .filter(({ from, to }) => rank(to) >= 0 && rank(to) < rank(from))
    .map(({ from, to, text }) => `${text}: ${LAYERS[rank(to)]} is above ${LAYERS[rank(from)]}.`),
  ...BANS.flatMap(([importer, imported, why]) =>
    imports.filter(({ from, to }) => importer.test(from) && imported.test(to)).map(({ text }) => `${text}: ${why}.`),
  ),
  ...cyclesIn(betweenFolders).map(cycleText('folders')),
  ...cyclesIn(inside).map(cycleText('files')),
];
if (problems.length > 0) {
  console.error([...problems, 'The rules are in scripts/layout.mjs.'].join('\n'));
  process.exitCode = 1;
}
