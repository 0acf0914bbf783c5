// What guests rest on, without a guest.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import { setImmediate as tick } from 'node:timers/promises';
import { Hub } from '../../local-cloud/machines/vm/hub';
import { networkScript } from '../../local-cloud/machines/vm/pod-network';
import { qemuArguments } from '../../local-cloud/machines/vm/qemu';
import { startMirror } from '../../local-cloud/mirror';

const LAUNCH = {
  folder: '/guest',
  image: { kernel: '/kernel', initrd: '/initrd', disk: '/a,b/disk' },
  processors: 1,
  hardwareAddress: '02:00:0a:00:00:05',
  environment: {},
  loopbackAddress: '127.1.2.3',
  awsUrl: 'http://localhost:4001',
  mirrorUrl: 'http://127.0.0.1:4002',
};

test('a guest is emulated, and reaches only the endpoint and the mirror', () => {
  const args = qemuArguments(LAUNCH);
  const valuesOf = (flag) => args.filter((_, at) => args[at - 1] === flag);
  expect(valuesOf('-accel')).toEqual([expect.stringMatching(/^tcg/)]);
  expect(valuesOf('-netdev')).toEqual([
    expect.stringMatching(/^socket,/),
    expect.stringMatching(/^user,.*restrict=on/),
  ]);
  expect(valuesOf('-netdev')[1].match(/TCP4:[\d.:]+/g)).toEqual(['TCP4:127.0.0.1:4001', 'TCP4:127.0.0.1:4002']);
  expect(valuesOf('-drive')[0]).toContain('file=/a,,b/disk');
});

test('behind a proxy, a guest reaches that alone', () => {
  const args = qemuArguments({ ...LAUNCH, proxyUrl: 'http://198.18.0.6:3128' });
  expect(args.join(' ').match(/guestfwd=[^,]+/g)).toEqual([
    expect.stringMatching(/198.18.0.6:3128-cmd:socat -t 0 .*127.0.0.1:3128$/),
  ]);
});

test("a guest gets a bridge for its own pods' range, and a route to the other's once that has one", () => {
  const nodeOf = (name, address, podCIDR?) => ({
    metadata: { name },
    spec: { podCIDR },
    status: { addresses: [{ type: 'InternalIP', address }], nodeInfo: { bootID: 'first' } },
  });
  const nodes = [
    nodeOf('a', '10.0.0.1', '100.96.0.0/24'),
    nodeOf('b', '10.0.0.2', '100.96.1.0/24'),
    nodeOf('c', '10.0.0.3'),
  ];
  const script = networkScript(nodes[0], nodes);
  expect(script.match(/^ip route.*/gm)).toEqual(['ip route replace 100.96.1.0/24 via 10.0.0.2 dev eth0 onlink']);
  expect(script).toContain('"subnet":"100.96.0.0/24"');
  expect(networkScript(nodes[2], nodes)).toBeUndefined();
});

test('the hub passes on whole frames only, and not back to their sender', async () => {
  const hub = new Hub();
  const [sender, other] = [0, 1].map(() => {
    const received = [];
    const port = new Duplex({ read() {}, write: (chunk, _, done) => done(void received.push([...chunk])) });
    hub.plug(port);
    return { port, received };
  });
  for (const bytes of [
    [0, 0],
    [0, 2, 7],
    [8, 0, 0, 0, 1, 9, 0, 0, 0, 5, 1],
  ])
    sender.port.push(Buffer.from(bytes));
  await tick();
  expect(other.received).toEqual([
    [0, 0, 0, 2, 7, 8],
    [0, 0, 0, 1, 9],
  ]);
  expect(sender.received).toEqual([]);
});

test("the mirror serves its folder's files, and none outside it", async () => {
  const root = mkdtempSync(join(tmpdir(), 'slipway-mirror-'));
  mkdirSync(join(root, 'served/host/v2/pause/manifests'), { recursive: true });
  for (const file of ['outside', 'served/host/file', 'served/host/v2/pause/manifests/1'])
    writeFileSync(join(root, file), '{}');
  const mirror = await startMirror(join(root, 'served'));
  const ask = (path) =>
    new Promise((resolve) =>
      get(mirror.url, { path }, (reply) => resolve([reply.resume().statusCode, reply.headers['content-type']])),
    );
  try {
    const paths = ['/host/file', '/host/v2/pause/manifests/1?ns=host', '/host', '/../outside', '/host/file/below'];
    expect(await Promise.all(paths.map(ask))).toEqual([
      [200, undefined],
      [200, 'application/vnd.oci.image.manifest.v1+json'],
      ...Array(3).fill([404, undefined]),
    ]);
  } finally {
    await mirror.stop();
    rmSync(root, { recursive: true });
  }
});
