// The agent's commands. The workflow writes a request to the bucket, SSM passes only its id to a member
// (`slipway-agent run ID`), and the member writes the result. Every verb is safe to repeat.

import type { Cause } from '../failure';
import type { CompanyNetwork } from './company-network';
import type { Component, SettingName } from './component-settings';
import type { DefragReport } from './etcd-space';
import type { BackupManifest, DrillReport, MemberStatus } from './reports';

/** Where user data installs the agent's launcher, which the SSM document calls. */
export const AGENT_PATH = '/usr/local/bin/slipway-agent';
export const COMMAND_ID_PATTERN = '^[a-zA-Z0-9][a-zA-Z0-9-]{0,99}$';

/** How long the verb `leave` keeps an API server out of service. */
export const LEAVE_SECONDS = 300;

export const MAX_MANIFEST_BYTES = 16 * 1024 * 1024;

export type AddonSource =
  | { kind: 'bucket'; key: string }
  | { kind: 'url'; url: string }
  /** Slipway's own objects, as the text of a manifest. */
  | { kind: 'inline'; text: string }
  | ChartSource;

export interface ChartSource {
  kind: 'chart';
  repo: string;
  name: string;
  version: string;
  namespace: string;
  values: Record<string, unknown>;
  /** Apply what the chart renders as a manifest, with no release: for CRDs that are too large for one. */
  render?: boolean;
  /** A manifest of fields to set on the release's objects, for what the chart has no value for. */
  patch?: string;
}

export interface Addon {
  name: string;
  source: AddonSource;
}

/** The first release's agent ignores the optional ones. */
export interface DrainArgs {
  instanceIds: string[];
  timeoutSeconds: number;
  force: boolean;
  /** The operation's. What the drain puts on nodes lasts no longer than this lease. */
  lease?: number;
  /** All the instances that the operation has yet to replace or remove, which evicted pods should avoid. */
  dueIds?: string[];
  /** The machines end whatever becomes of the drain, so they never go back into load balancers. */
  goesAnyway?: boolean;
}

type Nothing = Record<string, never>;

export interface Verbs {
  /** Publishes this member's status now. `withUsage` renews its `usage` too, which an older agent ignores. */
  status: { args: { withUsage?: boolean }; result: MemberStatus };
  snapshot: { args: Nothing; result: BackupManifest };
  /** Restores a backup (the newest by default) into a scratch etcd and reads it back. A bad backup is `ok: false`. */
  drill: { args: { backupId?: string }; result: DrillReport };
  /** Compacts, defragments each member, clears the alarm of a full etcd, and proves that with a write. */
  defrag: { args: Nothing; result: DefragReport };
  /**
   * Applies the add-ons in order, and removes those that an earlier call put in the same set and this one leaves out.
   * `network` is the spec's, since add-ons are applied before members are replaced for a change of it.
   */
  addons: {
    args: { set: string; addons: Addon[]; network?: CompanyNetwork };
    result: { applied: string[]; removed: string[] };
  };
  /**
   * Cordons and evicts, and waits for load balancers and volumes. At the deadline a pod that is left fails it, unless
   * it is forced. `notes` say what else was left.
   */
  drain: { args: DrainArgs; result: { drained: string[]; notes?: string[] } };
  /** Deletes the Nodes of instances that have gone. An older agent ignores `withPods`, and leaves their pods to Kubernetes. */
  'remove-nodes': { args: { instanceIds: string[]; withPods?: boolean }; result: { removed: string[] } };
  /**
   * Lists the EBS volumes behind persistent volumes: in `volumeIds` those whose reclaim policy is Retain, and in
   * `deletableIds` those that only persistent volumes with the policy Delete name. An older agent gives only the first.
   */
  'retained-volumes': { args: Nothing; result: { volumeIds: string[]; deletableIds?: string[] } };
  /**
   * Gives this member the stored value of each named setting, or fails with all its earlier settings back.
   * `patient` allows a component five minutes to start.
   */
  reconfigure: { args: { settings: SettingName[]; patient?: boolean }; result: { restarted: Component[] } };
  /**
   * Fails `/readyz`, serves until the load balancer has stopped sending, and keeps the API server stopped for `LEAVE_SECONDS`,
   * while `lease` lasts. `left` is false if it has no shutdown delay, or did not end.
   */
  leave: { args: { lease: number }; result: { left: boolean } };
  /** Once the settings say `stoppedForRestore`. `stopped` is false if this member cannot be restored in place. */
  'stop-for-restore': { args: Nothing; result: { stopped: boolean } };
  /** Ends once CloudWatch has all that this member's audit log holds now. */
  'ship-audit-log': { args: Nothing; result: Nothing };
  /** Puts every Secret under the key with which the API servers now encrypt. */
  reencrypt: { args: Nothing; result: { moved: number } };
  /** Evicts the pods of a member's node, also those of DaemonSets. It leaves the `unowned`, which nothing would make again. */
  'restart-pods': {
    args: { instanceId: string; timeoutSeconds: number; force: boolean };
    result: { restarted: number; unowned: string[] };
  };
  /**
   * Brings the cluster's own copies of its CAs up to date. Of the Secrets with long-lived tokens, it renews those of a
   * dropped key unless the cluster has `refused`, and names those of a key that is `old` and still trusted.
   */
  'follow-keys': { args: { newJoinToken?: boolean }; result: Record<'old' | 'renewed' | 'refused', string[]> };
  /** Names the admission webhooks that would keep the cluster from starting while no pod runs, each with why. */
  'blocking-webhooks': { args: Nothing; result: { webhooks: string[] } };
  /** Before the first member of a new version starts. */
  'prepare-upgrade': { args: { version: string }; result: Nothing };
  /** After the last member: kube-proxy and CoreDNS. */
  'finish-upgrade': { args: { version: string }; result: Nothing };
}

export type Verb = keyof Verbs;

export interface CommandRequest<V extends Verb = Verb> {
  formatVersion: 1;
  id: string;
  verb: V;
  args: Verbs[V]['args'];
  /** Absent for commands that take no lease. */
  lease?: number;
  /** An agent that receives the request later does not start it. An older agent ignores this. */
  expiresAt?: string;
}

/** Written before the request is read. An older agent writes none. */
export interface CommandStarted {
  formatVersion: 1;
  instanceId: string;
}

export type CommandResult<V extends Verb = Verb> = { formatVersion: 1; id: string; instanceId: string } & (
  | { status: 'succeeded'; result: Verbs[V]['result'] }
  /** `retryable` says that the cluster was only not ready yet. */
  | { status: 'failed'; error: Cause; retryable: boolean }
);
