// The checks that need pods which really run. Where none do, the API server only judges their objects.
import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { STS } from '@aws-sdk/client-sts';
import { decodeProtectedHeader } from 'jose';
import { apply, type Kubernetes, kubernetes, pathOf, within } from './cli';
import { Verdict } from './runner';

const IMAGE = 'public.ecr.aws/docker/library/busybox:1.37';
const GREETING = 'hello from slipway';
const WEB = { app: 'web' };
export const ACCOUNT = 'check';

const containersOf = (script: string, more = {}) => [
  { name: 'main', image: IMAGE, args: ['sh', '-c', script], ...more },
];
const objectOf = (kind: string, name: string, spec: object, apiVersion = 'v1') => ({
  apiVersion,
  kind,
  metadata: { name },
  spec,
});

const service = (name: string, type: string) =>
  objectOf('Service', name, { type, selector: WEB, ports: [{ port: 80 }] });
const web = objectOf(
  'Deployment',
  'web',
  {
    selector: { matchLabels: WEB },
    template: {
      metadata: { labels: WEB },
      spec: {
        terminationGracePeriodSeconds: 5,
        containers: containersOf(`mkdir /www; echo ${GREETING} >/www/index.html; exec httpd -f -h /www`),
      },
    },
  },
  'apps/v1',
);

let pods = 0;
/** Each has a name of its own, so that none is taken for an earlier one that is still ending. */
const podOf = (script: string, spec = {}, container = {}) =>
  objectOf('Pod', `check-${++pods}`, {
    restartPolicy: 'OnFailure',
    containers: containersOf(script, container),
    ...spec,
  });

/** The pod's last lines and its events, which go with the pod. */
async function evidenceOf(api: Kubernetes, pod) {
  const events = `/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=${pod.metadata.name}`;
  const [log, said] = await Promise.allSettled([
    api('GET', `${pathOf(pod)}/log?tailLines=10`),
    api('GET', events).then((list) =>
      JSON.parse(list)
        .items.map(({ message }) => message)
        .join('; '),
    ),
  ]).then((answers) => answers.map((each) => (each.status === 'fulfilled' ? each.value : each.reason.message)));
  return `Its log: ${log} Its events: ${said}`;
}

/** Gives what the pod printed. Its log comes through the kubelet, whose certificate the API server verifies. */
async function outputOf(api: Kubernetes, pod: object) {
  const path = pathOf(pod);
  try {
    return await within(10, async () => {
      const { status } = JSON.parse(await api('GET', path));
      const state = status.containerStatuses?.[0] ?? status.conditions;
      assert.ok(status.phase === 'Succeeded', `The pod is ${status.phase}: ${JSON.stringify(state)}`);
      return (await api('GET', `${path}/log`)).trim();
    });
  } catch (error) {
    throw new Error(`${error.message} ${await evidenceOf(api, pod)}`);
  } finally {
    // A drain would wait for a pod that nothing brings back.
    await within(2, () => api('DELETE', path).catch((error) => assert.match(error.message, /answered 404/)));
  }
}

/** What the workloads have learnt, for later checks. */
export interface Learnt {
  /** The names and ids of what Kubernetes has made in AWS. */
  made: string[];
  /** Of the key that signed a pod's token before the rotation. */
  keyId?: string;
}

export interface Workload {
  objects: object[];
  verify(api: Kubernetes): Promise<unknown>;
}

/** From another node than the server's. The second name is answered by the VPC's resolver. */
export function dns(): Workload {
  const term = { labelSelector: { matchLabels: WEB }, topologyKey: 'kubernetes.io/hostname' };
  const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
  const script = 'nslookup -type=a public.ecr.aws. >/dev/null && wget -T 10 -qO- web.default.svc.cluster.local';
  const pod = podOf(script, { affinity });
  return {
    objects: [web, service('web', 'ClusterIP'), pod],
    verify: async (api) => assert.equal(await outputOf(api, pod), GREETING),
  };
}

/** The Service stays, so that the delete has to remove its load balancer. */
export function loadBalancer({ made }: Learnt): Workload {
  const exposed = service('exposed', 'LoadBalancer');
  return {
    objects: [web, exposed],
    async verify(api) {
      const hostname = await within(10, async () => {
        const { ingress } = JSON.parse(await api('GET', pathOf(exposed))).status.loadBalancer;
        assert.ok(ingress?.[0]?.hostname, 'The Service has no load balancer.');
        return ingress[0].hostname;
      });
      made.push(hostname.split('-')[0]);
      // A resolver remembers for up to 15 minutes that a name was missing.
      await delay(60_000);
      await within(16, async () => {
        const reply = await fetch(`http://${hostname}`, { signal: AbortSignal.timeout(10_000) });
        assert.equal((await reply.text()).trim(), GREETING);
      });
    },
  };
}

function onVolume({ made }: Learnt, script: string): Workload {
  const claim = objectOf('PersistentVolumeClaim', 'data', {
    accessModes: ['ReadWriteOnce'],
    resources: { requests: { storage: '1Gi' } },
  });
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
  const pod = podOf(script, { volumes }, { volumeMounts: [{ name: 'data', mountPath: '/data' }] });
  return {
    objects: [claim, pod],
    async verify(api) {
      assert.equal(await outputOf(api, pod), GREETING);
      const specOf = async (path: string) => JSON.parse(await within(2, () => api('GET', path))).spec;
      const { volumeName } = await specOf(pathOf(claim));
      made.push((await specOf(`/api/v1/persistentvolumes/${volumeName}`)).csi.volumeHandle);
    },
  };
}

export const newVolume = (learnt: Learnt) => onVolume(learnt, `echo ${GREETING} >/data/file && sync && cat /data/file`);
export const keptVolume = (learnt: Learnt) => onVolume(learnt, 'cat /data/file');

/** The pod prints its token, which is for a role without rights, and STS is asked from here. */
function withRole(judge: (keyId: string, refusals: Error[], seconds: number) => void): Workload {
  const pod = podOf('echo $AWS_ROLE_ARN; cat $AWS_WEB_IDENTITY_TOKEN_FILE </dev/null', { serviceAccountName: ACCOUNT });
  return {
    objects: [pod],
    async verify(api) {
      const [RoleArn, WebIdentityToken] = (await outputOf(api, pod)).split('\n');
      assert.ok(WebIdentityToken, 'The webhook gave the pod no role and no token.');
      const [began, refusals] = [Date.now(), []];
      const { SubjectFromWebIdentityToken } = await within(6, () =>
        new STS().assumeRoleWithWebIdentity({ RoleArn, WebIdentityToken, RoleSessionName: ACCOUNT }).catch((error) => {
          refusals.push(error);
          throw error;
        }),
      );
      assert.equal(SubjectFromWebIdentityToken, `system:serviceaccount:default:${ACCOUNT}`);
      judge(decodeProtectedHeader(WebIdentityToken).kid, refusals, Math.round((Date.now() - began) / 1000));
    },
  };
}

export const role = (learnt: Learnt) =>
  withRole((keyId) => {
    learnt.keyId = keyId;
  });

/** While STS does not know the new key, every pod with a new token is without its role. */
export const roleWithNewKey = (learnt: Learnt) =>
  withRole((keyId, refusals, seconds) => {
    assert.ok(keyId !== learnt.keyId, 'The token is still signed with the old key.');
    if (refusals.some(({ name }) => name.startsWith('InvalidIdentityToken')))
      throw new Verdict('refuted', `After the rotation, STS refused the new key for about ${seconds} s.`);
  });

export async function tryWorkload({ objects, verify }: Workload, machines: string) {
  if (machines === 'modelled') throw new Verdict('not run', 'Modelled machines have no API server.');
  const api = await kubernetes();
  if (machines !== 'aws') {
    await apply(api, objects, '&dryRun=All');
    throw new Verdict('not run', 'The API server accepts its objects, but these machines run no containers.');
  }
  await apply(api, objects);
  await verify(api);
}
