// The control plane's own settings, which a member takes in place by restarting the component that reads them.
import type { ClusterSpec } from '../spec/schema';

/** The static pods of a member, each before those that need it. */
export const COMPONENTS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;
export type Component = (typeof COMPONENTS)[number];

/**
 * How long an API server that is told to stop goes on serving, with `/readyz` failing. The load balancer's two checks
 * take 10 s, and it was seen to send connections for 40 s after them (aws/containers-roadmap#470).
 */
export const SHUTDOWN_DELAY_SECONDS = 50;

/** Each is a hash of the keys that one component reads. Members take the keys themselves from the cluster's own. */
export const KEY_SETTINGS = ['etcdKeys', 'apiServerKeys', 'controllerManagerKeys', 'schedulerKeys'] as const;
export type KeySetting = (typeof KEY_SETTINGS)[number];

export interface SettingValues extends Partial<Record<KeySetting, string>> {
  etcdQuotaMiB: number;
  /** Names and addresses that people use, for the API server's certificate. */
  certSans: string[];
  /** The hash of the user CA's certificate, which members read with the cluster's keys. */
  userCa?: string;
  /** Nodes must prove their names, and the API server verifies kubelets. */
  nodesProve?: boolean;
  oidc?: ClusterSpec['api']['oidc'];
  /** The policy's text. */
  auditPolicy?: string;
  /** Present if the spec asks for an audit log. Without `logGroup`, it stays on the member. */
  auditLogs?: { logGroup?: string };
  apiServerArgs: Record<string, string>;
  controllerManagerArgs: Record<string, string>;
  schedulerArgs: Record<string, string>;
}

export type SettingName = keyof SettingValues;

/** Who reads each setting, and what people call it. */
export const SETTINGS: Record<SettingName, { component: Component; words: string }> = {
  etcdQuotaMiB: { component: 'etcd', words: 'controlPlane.etcd.quotaMiB' },
  certSans: { component: 'kube-apiserver', words: "names in the API's certificate" },
  userCa: { component: 'kube-apiserver', words: 'the user CA' },
  nodesProve: { component: 'kube-apiserver', words: 'how nodes are verified' },
  oidc: { component: 'kube-apiserver', words: 'api.oidc' },
  auditPolicy: { component: 'kube-apiserver', words: 'api.auditPolicy' },
  auditLogs: { component: 'kube-apiserver', words: 'api.auditLogs' },
  apiServerArgs: { component: 'kube-apiserver', words: 'api.extraArgs' },
  controllerManagerArgs: { component: 'kube-controller-manager', words: 'controlPlane.controllerManager.extraArgs' },
  schedulerArgs: { component: 'kube-scheduler', words: 'controlPlane.scheduler.extraArgs' },
  etcdKeys: { component: 'etcd', words: 'keys' },
  apiServerKeys: { component: 'kube-apiserver', words: 'keys' },
  controllerManagerKeys: { component: 'kube-controller-manager', words: 'keys' },
  schedulerKeys: { component: 'kube-scheduler', words: 'keys' },
};

export const SETTING_NAMES = Object.keys(SETTINGS) as SettingName[];

/** Slipway makes these itself, so no mistake in a spec can be in them. A repair and a new member take them untried. */
export const OWN_SETTINGS: SettingName[] = ['certSans', 'userCa', 'nodesProve', ...KEY_SETTINGS];

/** A short hash of each setting's value. Statuses carry these, and never a value, which may be a secret. */
export type Revisions = Partial<Record<SettingName, string>>;

export interface ComponentSettings {
  formatVersion: 1;
  values: SettingValues;
  revisions: Revisions;
}

export function differingSettings(running: Revisions, wanted: Revisions, among = SETTING_NAMES): SettingName[] {
  return among.filter((name) => running[name] !== wanted[name]);
}

/** In the order of `COMPONENTS`. */
export function componentsOf(names: SettingName[]): Component[] {
  return COMPONENTS.filter((component) => names.some((name) => SETTINGS[name].component === component));
}

export function settingsOf(component: Component): SettingName[] {
  return SETTING_NAMES.filter((name) => SETTINGS[name].component === component);
}

export const inWords = (names: SettingName[]): string =>
  [...new Set(names.map((name) => SETTINGS[name].words))].join(', ');

/** `base`, with these settings taken from `other`. */
export function withSettings(
  base: ComponentSettings,
  other: ComponentSettings,
  names: readonly SettingName[],
): ComponentSettings {
  const taken = (from: Partial<Record<SettingName, unknown>>): object =>
    Object.fromEntries(names.map((name) => [name, from[name]]));
  return {
    formatVersion: 1,
    values: { ...base.values, ...taken(other.values) },
    revisions: { ...base.revisions, ...taken(other.revisions) },
  };
}
