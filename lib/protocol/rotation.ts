// The names by which workflows, machines and people speak of a rotation of keys. They are stored, so they must never change.

/** `ca` stands for the cluster's, etcd's and the front proxy's. */
export const KEY_NAMES = ['ca', 'service-account', 'secrets', 'user-ca'] as const;
export type KeyName = (typeof KEY_NAMES)[number];

/**
 * Members at one step work with members at the next, and a rotation goes on only once all have reached its step.
 *
 * | Step | Trusted | The new keys are used for |
 * |---|---|---|
 * | `trust` | both | nothing |
 * | `sign` | both | etcd, tokens, Secrets, and nodes' and people's certificates |
 * | `serve` | both | the members' own certificates too, which an old kubeconfig then refuses |
 * | `drop` | the new | everything |
 */
export const ROTATION_STEPS = ['trust', 'sign', 'serve', 'drop'] as const;
export type RotationStep = (typeof ROTATION_STEPS)[number];

export interface Rotation {
  /** Of the operation that began it, so a later rotation sorts after it. */
  id: string;
  keys: KeyName[];
  step: RotationStep;
}

export const hasReached = ({ step }: Pick<Rotation, 'step'>, wanted: RotationStep): boolean =>
  ROTATION_STEPS.indexOf(step) >= ROTATION_STEPS.indexOf(wanted);

/** Pods read the CA once and renew their tokens only after hours, so with these keys they must all start again. */
export const restartsPods = (keys: KeyName[]): boolean => keys.includes('ca') || keys.includes('service-account');
