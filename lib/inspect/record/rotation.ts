// Where a rotation of keys stands, and what is left to do. Pure.
import { hasReached, KEY_NAMES, type KeyName, restartsPods } from '../../protocol/rotation';
import type { Lifecycle, RotationState } from '../../store/table/lifecycle';
import type { ClusterRecord, ValidationFailure } from '../../store/table/records';

export function openRotation({
  lifecycle: { rotation },
}: {
  lifecycle: Readonly<Lifecycle>;
}): RotationState | undefined {
  return rotation?.completedAt ? undefined : rotation;
}

/** As `--keys` takes them. */
export const keysInWords = (keys: KeyName[]): string => (keys.length === KEY_NAMES.length ? 'all' : keys.join(','));

/** Whether `--keys` with these goes on with that rotation. */
export const goesOnWith = (rotation: RotationState, keys: KeyName[]): boolean =>
  keysInWords(rotation.keys) === keysInWords(keys) && !hasReached(rotation, 'serve');

const isMoving = (rotation: RotationState): boolean => !rotation.movedAt && !hasReached(rotation, 'serve');

export function nextRotateCommand(name: string, rotation: RotationState): string {
  if (isMoving(rotation)) return `slipway rotate ${name} --keys ${keysInWords(rotation.keys)} --yes`;
  return `slipway rotate ${name} --complete --yes`;
}

/** What people must do between the two commands. */
export function choresOf(name: string, { keys }: RotationState): string[] {
  return [
    (keys.includes('ca') || keys.includes('user-ca')) && `everyone has run \`slipway kubeconfig ${name}\` again`,
    restartsPods(keys) && 'whatever keeps a token or the CA outside the cluster has a new one',
  ].filter((chore) => chore !== false);
}

export function rotationLeft(record: Pick<ClusterRecord, 'name' | 'lifecycle'>): ValidationFailure[] {
  const rotation = openRotation(record);
  if (!rotation) return [];
  const subject = `the rotation of keys (${rotation.keys.join(', ')})`;
  const command = `\`${nextRotateCommand(record.name, rotation)}\``;
  const chores = choresOf(record.name, rotation);
  const message =
    rotation.movedAt && rotation.step === 'sign'
      ? `${subject} is half done, and the old keys still work; ${command} drops them${chores.length > 0 ? `, so run it once ${chores.join(', and ')}` : ''}`
      : `${subject} stopped at its step "${rotation.step}", and the old keys may still work; ${command} goes on with it`;
  return [{ kind: 'Pending', name: 'rotation', message }];
}
