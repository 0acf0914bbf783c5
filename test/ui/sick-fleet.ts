// The API's answers about a made-up fleet, in which each cluster is unwell in its own way.
import { assessHealth } from '../../lib/health';
import { operationOf, problem } from '../support/stub-api';

const MIB = 1024 ** 2;
const secondsAgo = (seconds) => new Date(Date.now() - seconds * 1000).toISOString();
export const BOOT_ERROR = {
  code: 'BootFailed',
  message: 'Machine i-0f3a9c27d41b86e50 of general-purpose failed in its boot phase join: The disk is full.',
  hint: 'Mend the script and run `slipway apply`. `slipway diagnose upgrading` gathers its logs.',
};
export const REASON = 'node i-0c81d5e6a97f3b240 of general-purpose has not been Ready for 10m';
export const OPERATION = '20260101t120000000-a1b2c3';

export function sickFleet() {
  const check = (failures = [], more = {}) => ({
    ...{ valid: failures.length === 0, checkedAt: secondsAgo(20), statusAt: secondsAgo(45) },
    ...{ newestBackupAt: secondsAgo(900), failures, warnings: [], ...more },
  });
  const failed = (kind) => ({
    operation: OPERATION,
    kind,
    status: 'failed',
    endedAt: secondsAgo(180),
    error: BOOT_ERROR,
  });
  const cluster = (name, phase, validation?, { lastFailure, pending = [], ...more }: Record<string, never> = {}) => ({
    ...{
      name,
      id: `${name}-1`,
      phase,
      validation,
      pending,
      kubernetesVersion: '1.34.3',
      createdAt: secondsAgo(86_400),
    },
    health: assessHealth({ name, phase, changing: phase === 'updating', pending, check: validation, lastFailure }),
    cost: { monthlyUsd: 151, complete: true, notes: [] },
    spec: { backup: { enabled: true } },
    ...more,
  });
  const left = {
    kind: 'Pending',
    name: 'update',
    message: 'the update has not finished; `slipway apply` goes on with it',
  };
  const full = { kind: 'EtcdSpace', name: 'etcd', message: 'etcd is full; `slipway defrag` brings it back' };
  const etcd = {
    quotaBytes: 2048 * MIB,
    alarms: ['NOSPACE'],
    members: [2048, 1700, 900].map((size, index) => ({
      name: `control-plane-${index + 1}`,
      sizeBytes: size * MIB,
      inUseBytes: 410 * MIB,
    })),
  };
  const old = { kind: 'Image', name: 'general-purpose', message: 'its image is 120 days old' };
  const clusters = [
    cluster('forgotten', 'ready', check([], { checkedAt: secondsAgo(7200), statusAt: secondsAgo(7230) })),
    cluster('full', 'degraded', check([full], { etcd, warnings: [old] })),
    cluster('payments-production-eu-west', 'ready', check([], { warnings: [old] })),
    cluster('rolling', 'updating', undefined, { operation: OPERATION }),
    cluster('upgrading', 'failed', check([left]), {
      ...{ pending: [left], lastFailure: failed('update'), runningVersions: ['1.33.4', '1.34.3'] },
    }),
  ];
  const undone = cluster('undone', 'deleted', undefined, { lastFailure: failed('create') });
  const node = (name, role, group, version) => ({ name, role, group, version, ready: true });
  const machines = {
    instanceGroups: [
      {
        name: 'control-plane-1',
        role: 'control-plane',
        machineType: 'm7i.large',
        min: 1,
        max: 1,
        subnets: ['private-a'],
      },
      {
        ...{ name: 'general-purpose', role: 'worker', machineType: 'm7i.xlarge,m6i.xlarge,m6a.xlarge', min: 2, max: 9 },
        subnets: ['private-us-east-1a', 'private-us-east-1b'],
      },
    ],
    nodes: [
      node('i-07d2e84b1c5a9f360', 'control-plane', 'control-plane-1', '1.34.3'),
      node('i-0c81d5e6a97f3b240', 'worker', 'general-purpose', '1.33.4'),
    ],
  };
  const times = { startedAt: secondsAgo(500), endedAt: secondsAgo(180) };
  const operations = [
    operationOf({
      ...{ id: OPERATION, cluster: 'upgrading', kind: 'update', status: 'failed', error: BOOT_ERROR, ...times },
      requestedBy: { arn: 'arn:aws:sts::123456789012:assumed-role/platform-operators/ann@example.com' },
      tasks: [{ key: 'a', label: 'Roll workers', status: 'failed', after: [], startSeconds: 0, endSeconds: 320 }],
    }),
    operationOf({
      ...{ id: 'op-0', kind: 'auto-repair', status: 'succeeded', reason: REASON, ...times },
      requestedBy: { arn: 'arn:aws:states:us-east-1:123456789012:execution:Slipway-sweep:1' },
    }),
  ];

  return ({ route, query }) => {
    const [, , name, part, id] = route.split('/');
    if (route === 'GET /info') return [200, { stack: 'Slipway', accountId: '1', region: 'us-east-1', caller: {} }];
    if (route === 'GET /rollouts') return [200, { items: [] }];
    if (!name) return [200, { items: query.deleted ? [undone] : clusters }];
    if (part === 'operations') return [200, id ? operations.find((each) => each.id === id) : { items: operations }];
    const found = (query.deleted ? [undone] : clusters).find((each) => each.name === name);
    if (!found) return problem(404, 'NoSuchCluster');
    if (!part) return [200, found];
    return [200, { ...(found.validation ?? check()), ...machines, phase: found.phase, health: found.health }];
  };
}
