// One cluster's life, through the CLI and the deployed workflows. Real etcd and the real API server judge.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runUnsafeSimulation } from '@cloud-copilot/iam-simulate';
import { createLocalJWKSet, jwtVerify } from 'jose';
import { parse, stringify } from 'yaml';
import { startCloud } from '../support/cloud';
import { sharedSetUp, step } from '../support/story';
import { accountOf, expectAccount, until } from '../support/workflows';
import { startOidcIssuer } from './oidc-issuer';
import {
  apiAddresses,
  apiOf,
  fileIn,
  instancesOf,
  isReady,
  itemsOf,
  kubeconfigOf,
  kubectlOf,
  kubectlWith,
  MINUTES,
  namesOf,
  slipway,
  specFile,
} from './support';

jest.setTimeout(15 * MINUTES);

const NAME = 'one';
const MEMBER = 'control-plane-1';
const STS = 'sts.amazonaws.com';
const VIEWER = 'arn:aws:iam::123456789012:user/viewer';
const EDITOR = 'arn:aws:sts::123456789012:assumed-role/dev/ana';
const ISSUER_CA = '/etc/company/issuer-ca.crt';

let cloud;
let issuer;
let before;
let kubectl;

function apply(access) {
  const rules = [{ level: 'Metadata', verbs: ['create'], resources: [{ resources: ['configmaps'] }] }];
  fileIn(cloud, 'audit.yaml', stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules }));
  const policyArns = ['arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess'];
  const spec = {
    access,
    api: {
      oidc: { issuerUrl: issuer.url, clientId: 'kubectl', usernameClaim: 'email', groupsClaim: 'groups' },
      extraArgs: { 'oidc-ca-file': ISSUER_CA },
      auditPolicy: './audit.yaml',
    },
    controlPlane: { files: [{ path: ISSUER_CA, content: issuer.ca }] },
    workers: [{ name: 'default', min: 1, max: 1 }],
    iam: { serviceAccounts: ['app', 'jobs'].map((name) => ({ namespace: 'web', name, policyArns })) },
  };
  return slipway(cloud, 'apply', '-f', specFile(cloud, NAME, spec));
}

const editorEntry = { principal: 'arn:aws:iam::123456789012:role/dev', role: 'edit', namespaces: ['web'] };

const setUp = sharedSetUp(
  async () => {
    [cloud, issuer] = await Promise.all([startCloud({ machines: 'process' }), startOidcIssuer()]);
    before = await accountOf(cloud);
    await apply([editorEntry, { principal: VIEWER, role: 'view' }]);
    kubectl = await kubectlOf(cloud, NAME);
  },
  async () => {
    issuer?.stop();
    await cloud?.stop();
  },
);

test("kubectl logs in through the exec plugin, and sees the groups' instances as Ready nodes", async () => {
  const nodes = await itemsOf(kubectl, 'nodes');
  expect(nodes.map(({ metadata }) => metadata.name).sort()).toEqual(await instancesOf(cloud, NAME, MEMBER, 'default'));
  expect(nodes.map(isReady)).toEqual([true, true]);
});

test(
  'each caller gets the rights of its entry, and the audit log names it',
  async () => {
    await step(
      'a view caller reads and cannot write, an edit caller is held to a namespace, a stranger gets nothing',
      async () => {
        const viewer = await kubectlOf(cloud, NAME, VIEWER, '--static');
        const editor = await kubectlOf(cloud, NAME, EDITOR, '--static');
        await editor('create configmap by-editor --namespace=web');
        await expect(editor('create configmap by-editor')).rejects.toThrow(/forbidden/);
        expect(await namesOf(viewer, 'configmaps --namespace=web')).toContain('by-editor');
        await expect(viewer('delete configmap by-editor --namespace=web')).rejects.toThrow(/forbidden/);
        const stranger = await kubeconfigOf(cloud, NAME, 'arn:aws:iam::123456789012:user/stranger', '--static');
        expect(stranger).toMatchObject({ status: 2, stdout: '' });
      },
    );

    await step('the audit log holds what the policy asks for, under the IAM identity, and nothing else', async () => {
      const [member] = await instancesOf(cloud, NAME, MEMBER);
      const log = join(cloud.home, 'local/machines/machines', member, 'var/log/kubernetes/audit/audit.log');
      const lines = readFileSync(log, 'utf8').split('\n').slice(0, -1);
      const events = lines.map((line) => JSON.parse(line));
      expect(new Set(events.map(({ verb, objectRef }) => `${verb} ${objectRef.resource}`))).toEqual(
        new Set(['create configmaps']),
      );
      const answered = events.filter(({ user, responseStatus }) => user.username === EDITOR && responseStatus);
      expect(answered.map(({ responseStatus }) => responseStatus.code)).toEqual([201, 403]);
    });
  },
  2 * 15 * MINUTES,
);

test('a token of the OIDC issuer logs in, and one for another client does not', async () => {
  const kubeconfig = parse((await kubeconfigOf(cloud, NAME)).stdout);
  const whoIs = async (aud) => {
    const token = await issuer.token({ aud, sub: '1', email: 'ana@example.com', groups: ['staff'] });
    kubeconfig.users[0].user = { token };
    return JSON.parse(await kubectlWith(cloud, stringify(kubeconfig))('auth whoami --output=json')).status.userInfo;
  };
  expect(await until(() => whoIs('kubectl'), 60)).toMatchObject({
    username: 'ana@example.com',
    groups: ['staff', 'system:authenticated'],
  });
  await expect(whoIs('another')).rejects.toThrow(/Unauthorized/);
});

test("a service account's token verifies against the published keys, and only its own role trusts it", async () => {
  // The stack's public URL has a loopback twin.
  const published = async (url) => {
    expect(url.startsWith(cloud.stack.issuerBaseUrl)).toBe(true);
    return (await fetch(cloud.issuerUrl + url.slice(cloud.stack.issuerBaseUrl.length))).json();
  };
  const { issuer: claimed } = JSON.parse(await kubectl('get --raw=/.well-known/openid-configuration'));
  const discovery = await published(`${claimed}/.well-known/openid-configuration`);
  const keys = createLocalJWKSet(await published(discovery.jwks_uri));
  const token = await kubectl(`create token app --namespace=web --audience=${STS}`);
  const { payload } = await jwtVerify(token, keys, { issuer: discovery.issuer, audience: STS });

  const provider = payload.iss.replace('https://', '');
  const { OpenIDConnectProviderList } = await cloud.clients.iam.listOpenIDConnectProviders({});
  const { Arn } = OpenIDConnectProviderList.find((each) => each.Arn.endsWith(`:oidc-provider/${provider}`));
  const request = {
    principal: VIEWER,
    action: 'sts:AssumeRoleWithWebIdentity',
    resource: { resource: '*', accountId: cloud.stack.accountId },
    contextVariables: { [`${provider}:sub`]: payload.sub, [`${provider}:aud`]: payload.aud[0] },
  };
  // The simulator takes no trust policy, so the principal is compared here and the rest is an identity policy.
  const trusts = ({ AssumeRolePolicyDocument }) => {
    const { Version, Statement } = JSON.parse(decodeURIComponent(AssumeRolePolicyDocument));
    const federated = Statement.filter(({ Principal }) => Principal.Federated === Arn);
    const policy = { Version, Statement: federated.map(({ Principal: _, ...rest }) => ({ ...rest, Resource: '*' })) };
    const none = { serviceControlPolicies: [], resourceControlPolicies: [] };
    return runUnsafeSimulation({ request, identityPolicies: [{ name: 'trust', policy }], ...none }, {}) === 'Allowed';
  };
  const { Roles } = await cloud.clients.iam.listRoles({});
  const accounts = await itemsOf(kubectl, 'serviceaccounts --namespace=web');
  const roleOf = (name) =>
    accounts.find(({ metadata }) => metadata.name === name).metadata.annotations['eks.amazonaws.com/role-arn'];
  expect(Roles.map((role) => role.Arn)).toContain(roleOf('jobs'));
  expect(Roles.filter(trusts).map((role) => role.Arn)).toEqual([roleOf('app')]);
});

test(
  'it is backed up, loses an access entry, is restored to exactly the backup but for that entry, and is purged',
  async () => {
    setUp.useUp();
    const viewer = await kubectlOf(cloud, NAME, VIEWER, '--static');
    let backup;
    let seenRevision;
    let worker;
    await viewer('get configmaps');

    await step('a backup is taken and listed', async () => {
      await kubectl('create secret generic kept --from-literal=key=before');
      backup = await slipway(cloud, 'backup', NAME);
      expect(backup.bytes).toBeGreaterThan(0);
      expect(await slipway(cloud, 'backups', NAME)).toContainEqual(backup);
    });

    await step('removing an entry ends its rights at the next apply, which replaces no machine', async () => {
      const machines = await instancesOf(cloud, NAME, MEMBER, 'default');
      await apply([editorEntry]);
      await expect(viewer('get configmaps')).rejects.toThrow(/forbidden/);
      expect(await kubeconfigOf(cloud, NAME, VIEWER, '--static')).toMatchObject({ status: 2 });
      expect(await instancesOf(cloud, NAME, MEMBER, 'default')).toEqual(machines);
    });

    await step('the backup is restored over later writes', async () => {
      await kubectl('patch secret kept --patch={"stringData":{"key":"after"}}');
      seenRevision = await kubectl('create secret generic later --output=jsonpath={.metadata.resourceVersion}');
      [worker] = await instancesOf(cloud, NAME, 'default');
      await slipway(cloud, 'restore', NAME, '--backup', backup.id, '--yes');
    });

    await step("the API shows exactly the snapshot's data", async () => {
      const secrets = await itemsOf(kubectl, 'secrets');
      expect(secrets.map(({ metadata, data }) => [metadata.name, atob(data.key)])).toEqual([['kept', 'before']]);
    });

    await step('a watcher that goes on from what it last saw is told to list again', async () => {
      const api = await apiOf(cloud, NAME);
      const watch = `/api/v1/namespaces/default/secrets?watch=true&timeoutSeconds=20&resourceVersion=${seenRevision}`;
      expect(JSON.parse((await api('GET', watch)).body)).toMatchObject({ type: 'ERROR', object: { code: 410 } });
    });

    await step('nodes and endpoints are those of the machines that run, and the worker stays', async () => {
      expect(await namesOf(kubectl, 'nodes')).toEqual([...(await instancesOf(cloud, NAME, MEMBER)), worker].sort());
      const { listed, running } = await apiAddresses(cloud, NAME, kubectl, [MEMBER]);
      expect(listed).toEqual(running);
    });

    await step('access that was removed since the snapshot does not come back', async () => {
      await expect(viewer('get configmaps')).rejects.toThrow(/forbidden/);
    });

    await step('a purge leaves the account as it was', async () => {
      await slipway(cloud, 'delete', NAME, '--yes', '--purge');
      await expectAccount(cloud, before);
    });
  },
  8 * 15 * MINUTES,
);
