// The health and the settings of the members' own components. Pure.
import { agentCan, newerAgentHint } from '../../protocol/agent-features';
import { inWords, type SettingName } from '../../protocol/component-settings';
import type { MemberStatus } from '../../protocol/reports';
import type { Blueprint } from '../../resources/shared/resource';
import { DEFAULT_ETCD_QUOTA_MIB } from '../../spec/values/limits';
import type { ClusterRecord, ValidationFailure } from '../../store/table/records';
import type { MemberSettings } from '../machines/restarts';

/** etcd and the API server have failures of their own, so they are named here only to quote why they keep exiting. */
export function componentFailures({ member, components = [] }: MemberStatus): ValidationFailure[] {
  return components
    .filter(
      ({ name, healthy, keepsExiting }) => !healthy && (keepsExiting || !['etcd', 'kube-apiserver'].includes(name)),
    )
    .map(({ name, problem }) => ({
      kind: 'ControlPlane',
      name: `${member}/${name}`,
      message: `${name} on ${member} ${problem}`,
    }));
}

export function auditFailures({ member, auditProblem }: MemberStatus): ValidationFailure[] {
  return auditProblem
    ? [{ kind: 'AuditLog', name: member, message: `${member} cannot ship its audit log: ${auditProblem}` }]
    : [];
}

export function restartFailures(members: MemberSettings[]): ValidationFailure[] {
  return members
    .filter(({ differing }) => differing.length > 0)
    .map(({ group, differing }) => ({
      kind: 'Pending',
      name: `${group}/settings`,
      message: `${group} has not taken the change of ${inWords(differing)}; \`slipway apply\` restarts it with the spec's`,
    }));
}

type Described = Pick<ClusterRecord | Blueprint, 'name' | 'spec' | 'resolved' | 'nodesProve'>;

/** What the spec asks for, and the cluster's agent cannot do at all. */
export function awaitingAgent(cluster: Described): ValidationFailure[] {
  if (!cluster.resolved) return [];
  const { etcd, controllerManager, scheduler } = cluster.spec.controlPlane;
  const asked: Partial<Record<SettingName, boolean>> = {
    ...(!agentCan(cluster, 'reconfigure') && {
      etcdQuotaMiB: etcd.quotaMiB !== DEFAULT_ETCD_QUOTA_MIB,
      controllerManagerArgs: Object.keys(controllerManager.extraArgs).length > 0,
      schedulerArgs: Object.keys(scheduler.extraArgs).length > 0,
    }),
    auditLogs: cluster.spec.api.auditLogs !== undefined && !agentCan(cluster, 'audit-logs'),
  };
  const names = (Object.keys(asked) as SettingName[]).filter((name) => asked[name]);
  const { network, trustedCas, registries } = cluster.spec;
  const ofCompany = { 'network.proxy': network.proxy, trustedCas: trustedCas?.length, registries: registries?.length };
  const fields = [
    ...(names.length > 0 ? [inWords(names)] : []),
    ...Object.entries(agentCan(cluster, 'company-network') ? {} : ofCompany).flatMap(([name, given]) =>
      given ? name : [],
    ),
  ];
  if (fields.length === 0) return [];
  const message = `the cluster's agent is too old for ${fields.join(', ')}, which is NOT in force; ${newerAgentHint(cluster.name)}`;
  return [{ kind: 'Pending', name: 'agent', message }];
}

export function agentWarnings(cluster: Described): ValidationFailure[] {
  if (!cluster.resolved) return [];
  if (agentCan(cluster, 'node-proof') && !cluster.nodesProve) {
    const message = "any worker can still take any node's name; `slipway apply` has nodes prove theirs";
    return [{ kind: 'Agent', name: 'agent', message }];
  }
  if (agentCan(cluster, 'reconfigure')) return [];
  const { enabled, continuous } = cluster.spec.backup;
  const stream = enabled && continuous ? ' streams no changes for `backup.continuous`,' : '';
  const message = `the cluster's agent does not check the controller manager, the scheduler or etcd's space,${stream} and lets any worker take any node's name; ${newerAgentHint(cluster.name)}`;
  return [{ kind: 'Agent', name: 'agent', message }];
}
