// The real helm says what a chart's values mean.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { specYaml } from '../../lib/cli/spec-file';
import { jsonForGo } from '../../lib/spec/go-yaml';
import { parseCluster } from '../../lib/spec/read/parse';
import { ensureHelm } from '../../local-cloud/tools';
import { problemsOf, SEED } from './support';

let helm: string;
let chart: string;
beforeAll(async () => {
  helm = await ensureHelm();
  chart = mkdtempSync(join(tmpdir(), 'slipway-chart-'));
  mkdirSync(join(chart, 'templates'));
  writeFileSync(join(chart, 'Chart.yaml'), '{apiVersion: v2, name: echo, version: 1.0.0}');
  writeFileSync(join(chart, 'templates/values.yaml'), 'values: {{ toJson .Values | b64enc }}');
}, 600_000);
afterAll(() => rmSync(chart, { recursive: true }));

function helmReads(input: string) {
  const printed = execFileSync(helm, ['template', chart, '--values=-'], { input, encoding: 'utf8' });
  const json = Buffer.from(/^values: (.*)/m.exec(printed)[1], 'base64').toString();
  return JSON.parse(json, (_key, value) => (value === 0 ? 0 : value));
}

const specWith = (values: string) => `metadata: {name: demo}
spec:
  addons:
    - name: app
      chart:
        repo: https://charts.example.com
        name: app
        version: 1.0.0
        values:
${values.replace(/^|(?<=\n)/g, ' '.repeat(10))}`;
const valuesIn = (spec: string) => parseCluster(spec).cluster.spec.addons[0].chart.values;
const warningsOf = (values: string) => parseCluster(specWith(values)).warnings;

const KNOWN = `yes Yes YES yEs no on On ON off y Y n N true True tRue 0400 +0400 -0400 0o400 0O400 -0o17 089 08.5 0x1F
  0X1f -0x1F 0x_1F 0b101 -0b101 0b-1 1_000 1__0 1_ _1 1_0.5 ._5 .5_0 .5 -.5 5. 1e3 1E+3 1e_3 1.e3 1:30 190:20:30.15
  nUll 2001-12-14 2001-12-14T21:59:43.10Z 1.10 1.0 3.14159265358979 1e6 100000.0 0.00001 -0 -0.0 00 0x 0o8 1234e56
  9007199254740993 18446744073709551616 0xFFFFFFFFFFFFFFFFF 0777777777777777777777777 1e300 1e400 1e-200 1e-400
  = Infinity 0x1p2`.split(/\s+/);
const numberLike = fc
  .string({ unit: fc.constantFrom(...'0001179_.+-eExXoObBf'), minLength: 1, maxLength: 7 })
  .filter((text) => !/^(-$|---|\.\.\.)/.test(text));
const WORDS = [...new Set([...KNOWN, ...fc.sample(numberLike, { ...SEED, numRuns: 2500 })])];

test('unquoted values and keys mean what helm reads', () => {
  const values = [...WORDS, '~', 'null', 'NULL', '', '!!str yes', '!!int 0400', '! 12'];
  const text = [
    ...values.map((word, index) => `"value ${index} ${word}":\n  - ${word}`),
    ...WORDS.map((word) => `"key ${word}":\n  ${word}: x`),
  ].join('\n');
  expect(valuesIn(specWith(text))).toEqual(helmReads(text));
});

test('merges and aliases mean what helm reads', () => {
  const text = `base: &base {a: no, b: 0400}
before: {<<: *base, a: 1}
after: {a: 1, <<: *base}
several: {<<: [{a: 1}, *base]}
twice: {<<: {a: 1}, <<: *base}
quoted: {"<<": *base}
same: {yes: 1, on: 2}`;
  expect(valuesIn(specWith(text))).toEqual(helmReads(text));
});

test('quoted text stays text: in the spec, as JSON for helm, and in a spec that is printed again', () => {
  const values = Object.fromEntries([...WORDS, '<<', '~', '', '.inf'].map((word) => [word, word]));
  const text = Object.keys(values).map((word) => `"${word}": '${word}'`);
  const { cluster, warnings } = parseCluster(specWith(text.join('\n')));
  expect(warnings).toEqual([]);
  for (const again of [JSON.stringify(cluster), specYaml(cluster)]) expect(valuesIn(again)).toEqual(values);
  for (const file of [JSON.stringify(values), specYaml(values)]) expect(helmReads(file)).toEqual(values);
});

test('characters that YAML refuses or folds reach helm unchanged', () => {
  const values = { 'a\u0085 b': 'a\u0000\u007f\u0085 \u009f\u2028 \u2029\ufeff\uffff\t\r\n😀' };
  expect(helmReads(jsonForGo(valuesIn(specWith(JSON.stringify(values)))))).toEqual(values);
});

test('text that helm reads otherwise than YAML 1.2 gets a warning with its line, and no other text does', () => {
  const at = (key, line, words) => ({
    path: `spec.addons[0].chart.values.${key}`,
    line,
    message: expect.stringContaining(words),
  });
  expect(warningsOf('enabled: no\nmode: 0400\non: 1\nid: 9007199254740993\nmost: .inf\nm: {a: 1, <<: {a: 2}}')).toEqual(
    [
      at('enabled', 10, 'helm reads no as false; put it in quotes'),
      at('mode', 11, 'helm reads 0400 as 256'),
      at('true', 12, 'helm reads the key on as "true"'),
      at('id', 13, 'as 9007199254740992'),
      at('most', 14, 'as text'),
      at('m.a', 15, 'replaces the keys above it'),
    ],
  );
  expect(warningsOf('a: [true, 10, 0.5, 0x1F, 1e3, ~, "no", 2001-12-14]\n8080: x\nm: {<<: {a: 2}, a: 1}')).toEqual([]);
});

test('an anchor means what helm reads inside the values, and stays as it is spelt outside them', () => {
  const text = specWith('on: *word').replace('spec:', 'spec:\n  tags: {on: &word no}');
  const { tags, addons } = parseCluster(text).cluster.spec;
  expect([tags, addons[0].chart.values]).toEqual([{ on: 'no' }, { true: false }]);
});

test('what helm cannot read as JSON is refused, and the longest key that it reads is not', () => {
  const withKey = (length) => JSON.stringify({ ['k'.repeat(length)]: 1 });
  for (const text of [withKey(1023), '{"a": ["\\ud83d"]}']) {
    expect(() => execFileSync(helm, ['template', chart, '--values=-'], { input: text, stdio: 'pipe' })).toThrow();
    expect(problemsOf(specWith(text))).toMatchObject([{ message: expect.stringContaining('helm cannot read') }]);
  }
  expect(valuesIn(specWith(withKey(1022)))).toEqual(helmReads(withKey(1022)));
});
