// The manual's commands, specs and links work.
import { execFile } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { parse, stringify } from 'yaml';
import { buildProgram } from '../../lib/cli/commands/program';
import { Output } from '../../lib/cli/output';
import { placesIn } from '../../lib/engine/workflow';
import { built } from '../../lib/package-root';
import { parseCluster } from '../../lib/spec/read/parse';
import { localDown } from '../../local-cloud';
import { applyWorkflow } from '../../statemachines/apply';
import { deleteWorkflow } from '../../statemachines/delete';
import { restoreWorkflow } from '../../statemachines/restore';
import { retireWorkflow } from '../../statemachines/retire';
import { stopWorkflow } from '../../statemachines/stop';

const root = join(__dirname, '../..');
const read = (path) => readFileSync(join(root, path), 'utf8');
const pages = ['README.md', 'CONTRIBUTING.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)].filter(
  (path) => path.endsWith('.md'),
);
const blocks = (text, language) =>
  [...text.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, body]) => body);
const anchors = (text) =>
  [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

/** What is wrong with a command line, going by the CLI's own definitions. */
function unknownWords(line) {
  const { program } = buildProgram(new Output(false), undefined);
  const words = line.split(/\s+/).slice(1);
  let command = program;
  for (const word of words.filter((each) => !each.startsWith('-'))) {
    if (command.commands.length === 0) break;
    command = command.commands.find((each) => each.name() === word);
    if (!command) return [word];
  }
  const known = ['--help', ...[...program.options, ...command.options].flatMap(({ long, short }) => [long, short])];
  return words.filter((word) => /^--?[a-z]/.test(word) && !known.includes(word));
}

describe.each(pages)('%s', (path) => {
  const text = read(path);

  test('names only commands, flags, scripts and files that exist', () => {
    const quoted = [
      ...blocks(text, 'sh').flatMap((block) => block.split('\n')),
      ...[...text.matchAll(/`([^`\n]+)`/g)].map(([, span]) => span),
    ];
    const { scripts } = JSON.parse(read('package.json'));
    const wrong = quoted.flatMap((line) => [
      ...unknownWords(/^slipway [a-z][^#|>]*/.exec(line)?.[0].trim() ?? 'slipway').map((word) => `${word} in ${line}`),
      ...[...line.matchAll(/npm run (?:--silent )?([\w:]+)/g)].flatMap(([, name]) => (scripts[name] ? [] : [line])),
      ...(/^(lib|test|bin|examples|bench|scripts|lambdas|statemachines|local-cloud|docs|\.github)\/[\w./-]+$/.test(
        line,
      ) && !existsSync(join(root, line))
        ? [line]
        : []),
    ]);
    const broken = [...text.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(path), file) : path;
      return existsSync(join(root, target)) && (!anchor || anchors(read(target)).includes(anchor)) ? [] : [link];
    });
    expect([...wrong, ...broken]).toEqual([]);
  });

  const specs = blocks(text, 'yaml')
    .map((block) => parse(block))
    .filter((value) => value?.spec && (value.kind ?? 'Cluster') === 'Cluster');
  if (specs.length > 0) {
    test('shows only specs that are accepted', () => {
      for (const spec of specs)
        expect(parseCluster(stringify({ metadata: { name: 'demo' }, ...spec })).cluster).toBeDefined();
    });
  }
});

test("the runbook has a section for each of the stack's alarms", () => {
  const alarms = [...read('lib/stack/monitoring.ts').matchAll(/this\.alarm\(\s*'(\w+)'/g)].map(([, name]) =>
    name.toLowerCase(),
  );
  // An alarm's name is one word. The other sections are about situations.
  expect(
    anchors(read('docs/runbook.md'))
      .slice(1)
      .filter((title) => !title.includes('-')),
  ).toEqual(alarms);
});

test('the architecture page describes every stage, and no other', () => {
  const described = read('docs/architecture.md')
    .split(/^#+ /m)
    .filter((section) => section.startsWith('Stages of'))
    .flatMap((section) =>
      [...section.matchAll(/^\| (?!Stage \|)(.+?) \|/gm)].flatMap(([, names]) => names.split(', ')),
    );
  const stages = placesIn([applyWorkflow, deleteWorkflow, restoreWorkflow, stopWorkflow]).map(({ stage }) => stage);
  expect(new Set(described)).toEqual(new Set([...stages, ...retireWorkflow].map(({ name }) => name)));
});

test('the commands of "Getting started" run as they stand', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-manual-'));
  const tour = read('docs/getting-started.md').split(/^## (?:A first cluster|On AWS)/m)[1];
  // Modelled machines only make it quicker: `npm run demo` and test/real use real ones.
  const script = blocks(tour, 'sh').join('').replace('local up', 'local up --machines modelled --time-scale 5');
  symlinkSync(built('bin/slipway.js'), join(folder, 'slipway'));
  const home = join(folder, 'home');
  const env = {
    ...process.env,
    PATH: `${folder}:${process.env.PATH}`,
    SLIPWAY_HOME: home,
    KUBECONFIG: join(folder, 'kubeconfig'),
  };
  try {
    const { stdout } = await promisify(execFile)('bash', ['-ec', script], { cwd: folder, env });
    expect(stdout).toContain('NODE STATUS');
    const total = /\| Total \| \| ([\d.]+)/.exec(read('docs/cost.md'))[1];
    expect(stdout).toContain(total);
  } finally {
    await localDown(home);
    rmSync(folder, { recursive: true, force: true });
  }
}, 600_000);
