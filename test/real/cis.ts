// A check for each row of docs/cis-benchmark.md that says that it is met, by the row's first column.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';

const PODS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
const PKI = '/etc/kubernetes/pki';

export function metRows() {
  const rows = readFileSync(join(__dirname, '../../docs/cis-benchmark.md'), 'utf8').split('\n');
  return rows
    .map((row) => row.split(' | '))
    .flatMap(([controls, , met]) => (/^(yes|with)/.test(met) ? controls.slice(2) : []));
}

/** `member` and `worker` are their machines' root folders. */
export function cisChecks(member: string, worker: string): Record<string, () => void> {
  const text = (root: string, path: string) => readFileSync(join(root, path), 'utf8');
  const [etcd, api, manager, scheduler] = PODS.map((pod) => {
    const [{ command }] = parse(text(member, `/etc/kubernetes/manifests/${pod}.yaml`)).spec.containers;
    return Object.fromEntries(command.slice(1).map((flag) => /^--([^=]+)=(.*)/.exec(flag).slice(1)));
  });
  const kubelets = [member, worker].map((root) => ({
    root,
    config: parse(text(root, '/var/lib/kubelet/config.yaml')),
  }));

  /** A machine's root is whoever runs the local cloud. */
  function expectMode(root: string, most: number, ...paths: string[]) {
    expect(paths).not.toEqual([]);
    for (const path of paths) {
      const { mode, uid } = statSync(join(root, path));
      expect([path, mode & 0o777 & ~most, uid]).toEqual([path, 0, process.getuid()]);
    }
  }
  const expectFiles = (flags, names: string) => {
    for (const name of names.split(' '))
      expect([name, text(member, flags[name])]).toEqual([name, expect.stringContaining('-----BEGIN')]);
  };
  const expectUnset = (settings, names: string) =>
    expect(names.split(' ').filter((name) => name in settings)).toEqual([]);
  const inPki = (ending: string) =>
    readdirSync(join(member, PKI), { recursive: true }).flatMap((name) =>
      String(name).endsWith(ending) ? `${PKI}/${name}` : [],
    );
  const onKubelets = (check) => () => kubelets.forEach(check);

  return {
    '1.1.1–8': () => expectMode(member, 0o600, ...PODS.map((pod) => `/etc/kubernetes/manifests/${pod}.yaml`)),
    '1.1.11': () => {
      const volumes = join(member, '../../volumes');
      expectMode(volumes, 0o700, ...readdirSync(volumes).map((id) => `${id}/data`));
    },
    '1.1.13–21': () => {
      const kubeconfigs = ['admin', 'super-admin', 'scheduler', 'controller-manager', 'slipway-agent'];
      expectMode(member, 0o600, ...kubeconfigs.map((name) => `/etc/kubernetes/${name}.conf`), ...inPki('.key'));
      expectMode(member, 0o644, ...inPki('.crt'));
    },
    '1.2.2': () => expectUnset(api, 'token-auth-file'),
    '1.2.4–5': () => expectFiles(api, 'kubelet-client-certificate kubelet-client-key kubelet-certificate-authority'),
    '1.2.6–8': () => expect(api['authorization-mode']).toBe('Node,RBAC'),
    '1.2.10, 1.2.12–14': () => {
      expect(api['enable-admission-plugins']).toBe('NodeRestriction');
      expectUnset(api, 'disable-admission-plugins');
    },
    '1.2.15, 1.3.2, 1.4.1': () =>
      expect([api, manager, scheduler].map(({ profiling }) => profiling)).toEqual(['false', 'false', 'false']),
    '1.2.16–19, 3.2.1–2': () => {
      expect(api).toMatchObject({ 'audit-log-maxage': '30', 'audit-log-maxbackup': '10', 'audit-log-maxsize': '100' });
      expect(text(member, api['audit-log-path'])).toContain('"resource":"secrets"');
    },
    '1.2.20–21': () => expectUnset(api, 'request-timeout service-account-lookup'),
    '1.2.22–26, 1.3.3–5': () => {
      expectFiles(
        api,
        'service-account-key-file etcd-certfile etcd-keyfile etcd-cafile tls-cert-file tls-private-key-file client-ca-file',
      );
      expectFiles(manager, 'service-account-private-key-file root-ca-file');
      expect(manager['use-service-account-credentials']).toBe('true');
    },
    '1.2.27–28': () => {
      const { resources } = parse(text(member, api['encryption-provider-config']));
      expect(resources).toEqual([{ resources: ['secrets'], providers: [{ secretbox: expect.anything() }] }]);
    },
    '1.3.7, 1.4.2': () =>
      expect([manager['bind-address'], scheduler['bind-address']]).toEqual(['127.0.0.1', '127.0.0.1']),
    '2.1–7': () => {
      expectFiles(etcd, 'cert-file key-file peer-cert-file peer-key-file trusted-ca-file peer-trusted-ca-file');
      expect(etcd).toMatchObject({ 'client-cert-auth': 'true', 'peer-client-cert-auth': 'true' });
      expectUnset(etcd, 'auto-tls peer-auto-tls');
      expect(text(member, api['client-ca-file'])).not.toContain(text(member, etcd['trusted-ca-file']));
    },
    '4.1.7–10': onKubelets(({ root, config }) => {
      expectMode(root, 0o600, '/var/lib/kubelet/config.yaml');
      expectMode(root, 0o644, config.authentication.x509.clientCAFile);
    }),
    '4.2.1–4': onKubelets(({ config }) => {
      expect(config).toMatchObject({
        authentication: { anonymous: { enabled: false } },
        authorization: { mode: 'Webhook' },
      });
      expectUnset(config, 'readOnlyPort');
    }),
    '4.2.5–6, 4.2.8': onKubelets(({ config }) =>
      expectUnset(config, 'streamingConnectionIdleTimeout makeIPTablesUtilChains eventRecordQPS'),
    ),
    '4.2.9–10': onKubelets(({ root, config }) => {
      expect(config.rotateCertificates).toBe(true);
      expectMode(root, 0o600, config.tlsCertFile, config.tlsPrivateKeyFile);
    }),
  };
}
