// From the makers to the bucket, and from there onto a machine.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { CreateBucketCommand } from '@aws-sdk/client-s3';
import { Files } from '../../lib/agent/base/files';
import { runProgram } from '../../lib/agent/base/program';
import { installArtifact } from '../../lib/agent/linux/download';
import { fetchStagedImages, importStagedImages } from '../../lib/agent/linux/staged';
import { wayOutOf } from '../../lib/agent/linux/way-out';
import { s3 } from '../../lib/aws/s3';
import { stagedKeys } from '../../lib/protocol/staged';
import { mirrored } from '../../lib/protocol/user-data';
import { sha256 } from '../../lib/sha256';
import { copyToBucket } from '../../lib/stages/stage-downloads/copy';
import { imageOf } from '../../lib/stages/stage-downloads/images';
import { programOf } from '../../lib/stages/stage-downloads/makers';
import { Bucket } from '../../lib/store/bucket/bucket';
import { serve, temporaryFolder } from '../agent/fixtures';
import { startEndpoint, type TestEndpoint } from '../support/endpoint';

/** It is never called. */
const SSM = new URL('https://ssm.example');
const SET = 'a-set';
const realFetch = globalThis.fetch;
let endpoint: TestEndpoint;
let bucket: Bucket;
let served: Map<string, Buffer | 'cut off'>;
let makers: string;

beforeAll(async () => {
  endpoint = await startEndpoint();
  await s3().send(new CreateBucketCommand({ Bucket: 'staging' }));
  bucket = new Bucket('staging');
}, 600_000);
afterAll(() => endpoint.stop());

beforeEach(async () => {
  served = new Map();
  makers = await serve(({ url }, response) => {
    const body = served.get(`https:/${url}`);
    if (body !== 'cut off') return response.writeHead(body ? 200 : 404).end(body);
    response.writeHead(200, { 'content-length': 1000 }).write('the start', () => response.destroy());
  });
  jest.spyOn(console, 'error').mockImplementation(() => {});
  jest.spyOn(globalThis, 'fetch').mockImplementation((url, options) => realFetch(mirrored(`${url}`, makers), options));
});
afterEach(() => jest.restoreAllMocks());

/** A machine on which `ctr` and `systemctl` are only noted. */
function machine() {
  const noted: string[] = [];
  const files = new Files(temporaryFolder());
  const run = async (program, args, options?) => {
    noted.push([basename(program), ...args].join(' '));
    return program === 'curl' ? runProgram(program, args, { ...options, env: { no_proxy: '*' } }) : '';
  };
  return { files, run, noted, architecture: 'arm64' as const, staged: bucket };
}

function program(name: string, body: Buffer) {
  const artifact = {
    url: `https://maker.example/${name}`,
    checksumUrl: `https://maker.example/${name}.sums`,
    target: '/bin/tool',
  };
  served.set(artifact.url, body).set(artifact.checksumUrl, Buffer.from(`${sha256(body)}  ${name}\n`));
  const key = stagedKeys.program(SET, artifact.url);
  return { artifact, key, stage: () => copyToBucket(bucket, { key, fetch: (signal) => programOf(artifact, signal) }) };
}

describe.each([
  ['small', 100],
  ['large', 11 << 20],
])('a %s program', (size, bytes) => {
  test('reaches a machine while its maker is away', async () => {
    const body = randomBytes(bytes);
    const { artifact, stage } = program(`${size}-whole`, body);
    await stage();
    served.clear();

    const system = machine();
    await installArtifact(system, artifact, makers, SET);
    expect(sha256(readFileSync(system.files.path('/bin/tool')))).toBe(sha256(body));
  });

  test("is not staged, even in part, unless it has its maker's checksum", async () => {
    const { artifact, key, stage } = program(`${size}-changed`, randomBytes(bytes));
    served.set(artifact.url, randomBytes(bytes));
    await expect(stage()).rejects.toThrow(/has the SHA-256 \w+, but its maker gives/);
    expect(await bucket.list(key)).toEqual([]);
    expect((await endpoint.clients.s3.listMultipartUploads({ Bucket: bucket.name })).Uploads ?? []).toEqual([]);
  });
});

test('a program that is cut off, or has no checksum, is not staged', async () => {
  const { artifact, key, stage } = program('cut', Buffer.from('tool'));
  served.set(artifact.url, 'cut off');
  await expect(stage()).rejects.toThrow('terminated');
  served.set(artifact.checksumUrl, Buffer.from('<html>'));
  await expect(stage()).rejects.toThrow('gives no checksum of cut');
  expect(await bucket.list(key)).toEqual([]);
});

test.each(['absent', 'changed'])(
  'where the staged copy is %s, a machine waits for its way out and asks the maker',
  async (how) => {
    const { artifact, key } = program(how, Buffer.from('tool'));
    const Metadata = { sha256: sha256('tool') };
    if (how === 'changed')
      await endpoint.clients.s3.putObject({ Bucket: bucket.name, Key: key, Body: 'other', Metadata });

    const system = machine();
    const wayOut = wayOutOf(system, SSM, async () => system.noted.push('look') > 1);
    await installArtifact({ ...system, wayOut }, artifact, makers, SET);
    expect(await system.files.text('/bin/tool')).toBe('tool');
    expect(system.noted.join('\n')).toMatch(/^look\nlook\nsh -c systemctl try-restart .*amazon-ssm-agent[\s\S]*\ncurl/);
    expect(wayOutOf(system, SSM, async () => false).isOpen).toBe(true);
  },
);

test('a boot that goes on without its way out leaves a unit to restart the SSM Agent when it comes', async () => {
  const system = machine();
  const wayOut = wayOutOf(system, SSM, async () => false, 0);
  await wayOut.opened();
  expect(wayOut.isOpen).toBe(true);
  expect(system.noted).toEqual([
    expect.stringMatching(/^systemd-run .* until curl .*ssm\.example; do .* done; systemctl try-restart/),
  ]);
  expect(wayOutOf(system, SSM).isOpen).toBe(false);
});

describe('an image', () => {
  function image(name: string) {
    const repository = `https://registry.example/v2/${name}`;
    const stored = (folder: string, body: Buffer, more = {}) => {
      served.set(`${repository}/${folder}/sha256:${sha256(body)}`, body);
      return { mediaType: 'a type', digest: `sha256:${sha256(body)}`, size: body.length, ...more };
    };
    const json = (value) => Buffer.from(JSON.stringify(value));
    const built = (architecture: string) => {
      const [config, layer] = [json({ architecture }), randomBytes(1500)].map((body) => stored('blobs', body));
      const manifest = json({ mediaType: 'a manifest', config, layers: [layer, layer] });
      return { config, layer, manifest: stored('manifests', manifest, { platform: { os: 'linux', architecture } }) };
    };
    const [other, own] = ['s390x', 'arm64'].map(built);
    served.set(`${repository}/manifests/1.0`, json({ manifests: [other.manifest, own.manifest] }));
    const reference = `registry.example/${name}:1.0`;
    const key = stagedKeys.image(SET, reference);
    const stage = (arch = 'arm64' as const) =>
      copyToBucket(bucket, { key, fetch: (signal) => imageOf(reference, arch, signal) });
    return { ...own, repository, reference, key, stage };
  }

  test("is staged as an archive of its architecture's parts, and imported once", async () => {
    const { config, layer, manifest, reference, key, stage } = image('team/whole');
    await stage();

    const unpacked = new Files(temporaryFolder());
    await unpacked.write('/image.tar', (await bucket.read(key)).body);
    const names = await runProgram('tar', ['-xvf', unpacked.path('/image.tar'), '-C', unpacked.path('/')]);
    const blobs = [manifest, config, layer].map(({ digest }) => `blobs/${digest.replace(':', '/')}`);
    expect(names.trim().split('\n')).toEqual(['oci-layout', 'index.json', ...blobs]);
    for (const path of blobs) expect(sha256(readFileSync(unpacked.path(`/${path}`)))).toBe(basename(path));
    expect((await unpacked.json<{ manifests }>('/index.json')).manifests).toEqual([
      {
        mediaType: 'a manifest',
        digest: manifest.digest,
        size: manifest.size,
        annotations: { 'io.containerd.image.name': reference },
      },
    ]);

    const system = machine();
    expect(await fetchStagedImages(system, SET, [reference, 'registry.example/other:1.0'])).toEqual([reference]);
    await importStagedImages(system);
    await importStagedImages(system);
    expect(system.noted).toEqual([
      'systemctl start containerd.service',
      expect.stringMatching(/^ctr --namespace=k8s.io images import/),
    ]);
  });

  test.each([
    ['layer', 'blobs'],
    ['manifest', 'manifests'],
  ])('is not staged if a %s is not the one that its digest names', async (part, folder) => {
    const made = image(`changed-${part}`);
    served.set(`${made.repository}/${folder}/${made[part].digest}`, randomBytes(made[part].size));
    await expect(made.stage()).rejects.toThrow('but its maker gives');
    expect(await bucket.list(made.key)).toEqual([]);
  });

  test('is not staged for an architecture that it lacks', async () => {
    await expect(image('lacking').stage('amd64' as never)).rejects.toThrow('has no 1.0 for linux/amd64');
  });
});
