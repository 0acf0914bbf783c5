// Real pods on two QEMU guests, whose only way out is a real proxy. Their network is a bridge on each guest, not Cilium.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { createLocalJWKSet, jwtVerify } from 'jose';
import { ensureGuestDownloads } from '../../local-cloud/machines/vm/downloads';
import { hostLink, TEST_IMAGE } from '../../local-cloud/machines/vm/support';
import { fileIn, instancesOf, isReady, itemsOf, kubectlOf, MINUTES, slipway, specFile } from '../real/support';
import { type Cloud, startCloud } from '../support/cloud';
import { type Company, CREDENTIALS, startCompany } from '../support/company';
import { sharedSetUp } from '../support/story';
import { accountOf, clusterNow, expectAccount, until } from '../support/workflows';

jest.setTimeout(45 * MINUTES);

const NAME = 'pods';
const PATIENCE_SECONDS = 8 * 60;
const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';

let cloud: Cloud;
let company: Company;
let before;
let kubectl;
let member: string;
let worker: string;

const soon = (attempt) => until(attempt, PATIENCE_SECONDS);
const apply = (...items) =>
  kubectl(`apply --validate=false -f ${fileIn(cloud, 'objects.json', { apiVersion: 'v1', kind: 'List', items })}`);

/** One pod, which prefers the worker. */
function deployment(name, container, pod = {}) {
  const onWorker = {
    weight: 100,
    preference: { matchExpressions: [{ key: CONTROL_PLANE, operator: 'DoesNotExist' }] },
  };
  const spec = {
    containers: [{ name, image: TEST_IMAGE, args: ['sleep', 'inf'], ...container }],
    tolerations: [{ key: CONTROL_PLANE, operator: 'Exists' }],
    affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [onWorker] } },
    ...pod,
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { selector: { matchLabels: { app: name } }, template: { metadata: { labels: { app: name } }, spec } },
  };
}

/** It answers with its pod's name, and logs who asked. */
const server = (name, pod?) => [
  deployment(
    name,
    {
      args: ['sh', '-c', 'echo $HOSTNAME >/index.html; exec busybox httpd -f -vv -h /'],
      lifecycle: { preStop: { sleep: { seconds: 10 } } },
    },
    pod,
  ),
  { apiVersion: 'v1', kind: 'Service', metadata: { name }, spec: { selector: { app: name }, ports: [{ port: 80 }] } },
];

const podOf = (app) =>
  soon(async () =>
    (await itemsOf(kubectl, `pods --selector=app=${app}`)).find(
      (pod) => !pod.metadata.deletionTimestamp && pod.status.conditions && isReady(pod),
    ),
  );
const inPod = ({ metadata }, script) => kubectl(`exec ${metadata.name} -- busybox sh -c`, script);

async function findNodes() {
  [[member], [worker]] = await Promise.all(['control-plane-1', 'default'].map((of) => instancesOf(cloud, NAME, of)));
}

/** The client, on the member, asks the server, on the worker, by the name of its Service. */
function expectPodsToTalk() {
  return soon(async () => {
    const [client, web] = [await podOf('client'), await podOf('web')];
    expect([client.spec.nodeName, web.spec.nodeName]).toEqual([member, worker]);
    expect(await inPod(client, 'busybox wget -T 20 -qO- http://web.default.svc.cluster.local')).toBe(web.metadata.name);
    expect(await kubectl(`logs ${web.metadata.name}`)).toContain(client.status.podIP);
    return true;
  });
}

async function expectToken() {
  const client = await podOf('client');
  const [role, token] = (await inPod(client, 'echo $AWS_ROLE_ARN; busybox cat $AWS_WEB_IDENTITY_TOKEN_FILE')).split(
    '\n',
  );
  expect(role).toMatch(/^arn:aws:iam::\d+:role\//);
  const { issuerUrl } = await clusterNow(cloud, NAME);
  // The stack's public URL has a loopback twin.
  const published = await fetch(`${issuerUrl.replace(cloud.stack.issuerBaseUrl, cloud.issuerUrl)}/openid/v1/jwks`);
  const keys = createLocalJWKSet(await published.json());
  const { payload } = await jwtVerify(token, keys, { issuer: issuerUrl, audience: 'sts.amazonaws.com' });
  expect(payload).toMatchObject({
    sub: 'system:serviceaccount:default:reader',
    'kubernetes.io': { pod: { name: client.metadata.name } },
  });
}

/** Gives its name in the company's registry. */
async function pushTestImage() {
  const repository = join(await ensureGuestDownloads(), 'registry.k8s.io/v2/slipway-test');
  const { config, layers } = JSON.parse(readFileSync(join(repository, 'manifests/local'), 'utf8'));
  const blobOf = ({ mediaType, digest }) => [mediaType, readFileSync(join(repository, 'blobs', digest))];
  await company.push('team/tools', '1', [config, ...layers].map(blobOf));
  return `${company.registry}/team/tools:1`;
}

const setUp = sharedSetUp(
  async () => {
    cloud = await startCloud({ machines: 'vm', progress: (line) => process.stderr.write(`${line}\n`) });
    company = await startCompany();
    const secrets = new SecretsManager(cloud.clients.config);
    const { ARN } = await secrets.createSecret({ Name: 'registry', SecretString: JSON.stringify(CREDENTIALS) });
    before = await accountOf(cloud);
    const spec = {
      network: { egress: 'public', proxy: { url: `http://${hostLink.proxy}:${company.proxyPort}` } },
      trustedCas: [company.caFile],
      registries: [{ host: company.registry, secretArn: ARN }],
      // There is no room for a third guest.
      workers: [{ name: 'default', min: 1, max: 1, rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } }],
      iam: {
        serviceAccounts: [
          { namespace: 'default', name: 'reader', roleArn: `arn:aws:iam::${cloud.stack.accountId}:role/reader` },
        ],
      },
      // Both would add minutes to the create.
      backup: { enabled: false },
      addons: [{ name: 'ebs-csi', enabled: false }],
      timeouts: { bootstrap: '30m' },
    };
    await slipway(cloud, 'create', '-f', specFile(cloud, NAME, spec));
    kubectl = await kubectlOf(cloud, NAME);
    await findNodes();
    await apply(
      ...server('web', { tolerations: [] }),
      deployment('client', {}, { serviceAccountName: 'reader', nodeSelector: { [CONTROL_PLANE]: '' } }),
      deployment('private', { image: await pushTestImage(), imagePullPolicy: 'Always' }, { tolerations: [] }),
    );
  },
  () => Promise.all([cloud?.stop(), company?.stop()]),
);

test('with the default network plugin, which is a stand-in here, both nodes are Ready and the cluster is valid', async () => {
  expect((await itemsOf(kubectl, 'nodes')).map(isReady)).toEqual([true, true]);
  expect(await slipway(cloud, 'validate', NAME, '--wait', '8m')).toMatchObject({ valid: true });
});

test("a pod reaches a pod on the other node by a Service's name, and exec and logs pass verified kubelets", async () => {
  await expectPodsToTalk();
  const command = await kubectl(
    `get pod kube-apiserver-${member} -n kube-system -o jsonpath={.spec.containers[0].command}`,
  );
  expect(command).toContain('--kubelet-certificate-authority=');
});

test("the webhook gives a pod its role, and a token that the cluster's published keys verify", expectToken);

test("containerd pulls an image through the proxy, with the company's CA and the secret's password", async () => {
  expect((await podOf('private')).status.containerStatuses[0].imageID).toContain(`${company.registry}/team/tools@`);
  expect(company.logOf('proxy')).toContain(`CONNECT ${company.registry}`);
  // It is refused first, and then gives the password.
  expect(company.logOf('registry')).toMatch(/" 401 \d+ "" "containerd.*" 200 \d+ "" "containerd/s);
  await kubectl('delete deployment private --wait=false');
});

test('after a stop and a start, the pods run on new machines and talk again', async () => {
  const old = [member, worker];
  await slipway(cloud, 'stop', NAME, '--yes');
  expect(await instancesOf(cloud, NAME, 'control-plane-1', 'default')).toEqual([]);
  await slipway(cloud, 'start', NAME);
  await findNodes();
  expect(old.filter((id) => id === member || id === worker)).toEqual([]);
  await expectPodsToTalk();
  await expectToken();
});

test("a rotation's drain moves a pod to the member, and afterwards pods talk and an old kubeconfig no longer trusts the server", async () => {
  await apply(...server('mover'));
  const [oldWorker, oldPod] = [worker, await podOf('mover')];
  expect(oldPod.spec.nodeName).toBe(oldWorker);
  await kubectl('create secret generic early --from-literal=key=before-rotation');
  const old = await kubectlOf(cloud, NAME, undefined, '--static');

  let isRotating = true;
  const rotation = slipway(cloud, 'rotate', NAME, '--keys', 'ca,secrets,user-ca', '--yes').finally(() => {
    isRotating = false;
  });
  rotation.catch(() => 'It is awaited below.');
  // The API server's reason for the eviction shows only while the pod ends, but a watch hears of it.
  const evicted = await until(async () => {
    if (!isRotating) return 'never';
    const query = `fieldSelector=metadata.name=${oldPod.metadata.name}&timeoutSeconds=50`;
    const heard = await old(`get --raw=/api/v1/namespaces/default/pods?watch=1&${query}`);
    return heard.includes('EvictionByEvictionAPI');
  }, 45 * 60);
  const [landed] = await Promise.all([podOf('mover'), rotation]);
  expect([evicted, landed.spec.nodeName]).toEqual([true, member]);
  await slipway(cloud, 'rotate', NAME, '--complete', '--yes');
  await expect(old('get nodes')).rejects.toThrow('unknown authority');

  kubectl = await kubectlOf(cloud, NAME);
  await findNodes();
  expect(worker).not.toBe(oldWorker);
  const moved = await podOf('mover');
  expect(await soon(async () => inPod(await podOf('client'), 'busybox wget -T 20 -qO- mover'))).toBe(
    moved.metadata.name,
  );
  expect(atob(await kubectl('get secret early --output=jsonpath={.data.key}'))).toBe('before-rotation');
  await expectPodsToTalk();
  await expectToken();
});

test('a purge leaves the account as it was', async () => {
  setUp.useUp();
  await slipway(cloud, 'delete', NAME, '--yes', '--purge');
  await expectAccount(cloud, before);
});
