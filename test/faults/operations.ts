// A scenario for each way in which a cluster can change, under the kind of operation that the product runs for it.
import { setTimeout as delay } from 'node:timers/promises';
import type { OperationKind } from '../../lib/store/table/records';
import { ageImage } from '../support/images';
import { groupOf } from '../support/workflows';
import type { Request } from './requests';
import { type Shape, SMALLEST } from './shapes';
import { sicken } from './sicken';
import { poll } from './site';
import type { Subject } from './subject';

export interface Scenario {
  /** The request that starts it. */
  send: Request['send'];
  /** What the cluster must be like beforehand. */
  from?: Partial<Shape>;
  /** What a new cluster must be like, so that its first run makes the same calls as later ones. */
  created?: Partial<Shape>;
  /** The earlier spec may be refused once it has begun, and a cluster undergoes it only once. */
  oneWay?: boolean;
  /** Does what must come first, and gives the request. */
  prepare(subject: Subject): Promise<Request> | Request;
}

function change(to: (shape: Shape) => Partial<Shape>, rest: Partial<Scenario> = {}): Scenario {
  return { send: 'apply', ...rest, prepare: (subject) => subject.asking({ ...subject.shape, ...to(subject.shape) }) };
}

const plain = (request: Request): Scenario => ({ send: request.send, prepare: () => request });

/** Someone deletes a worker group by hand. */
async function drift({ site, name, observer, story }: Subject): Promise<Request> {
  const { AutoScalingGroupName, Instances = [] } = (await groupOf(site, name, 'default')) ?? {};
  if (AutoScalingGroupName) {
    const ids = Instances.map(({ InstanceId }) => InstanceId);
    observer.noteLoss(ids, true);
    await site.aws.autoScaling.deleteAutoScalingGroup({ AutoScalingGroupName, ForceDelete: true });
    await site.settle();
    story.push('the group "default" was deleted by hand');
  }
  return { send: 'sweep' };
}

/** The workers run an old image, and a maintenance window is open. `perform` closes it again. */
async function openWindow(subject: Subject): Promise<Request> {
  const { site, name } = subject;
  if (!subject.isReady) return { send: 'sweep' };
  await ageImage(site, name, 'default');
  await subject.perform(subject.asking(subject.shape));
  await site.setInRecord(name, 'maintainedWindow', '2020');
  await site.setInRecord(name, 'spec.maintenance', {
    start: '0 0 * * *',
    length: '2d',
    timeZone: 'UTC',
    autoUpdate: 'image',
  });
  return { send: 'sweep', maintains: true };
}

/** One write lies between the backup and the time, and another after it. */
async function backToAMoment(subject: Subject): Promise<Request> {
  const { site, name, observer, story } = subject;
  const backup = await subject.backUp();
  if (!backup) return { send: 'restore', backup: { id: 'none-could-be-taken', holds: [] } };
  const holds = observer.acknowledged;
  const at = (await delay(500).then(() => new Date())).toISOString();
  await delay(500).then(() => observer.use());
  await poll(async () => (await site.ask('GET', `/clusters/${name}`)).body.restorable?.to > at, 60_000);
  story.push(`moment: ${at}`);
  return { send: 'restore', backup: { ...backup, holds }, body: { at } };
}

/** Not the service-account key, which adds five minutes of waiting and one command. */
const NEW_KEYS: Request = { send: 'rotate', body: { keys: ['ca', 'secrets', 'user-ca'] } };
const COMPLETE: Request = { send: 'rotate', body: { complete: true } };

/** Takes an open rotation to its pause, or begins one if `wanted`. Gives whether one is open. */
async function rotateToPause(subject: Subject, wanted: boolean): Promise<boolean> {
  const { rotation } = subject.observer.cluster ?? {};
  const isOpen = rotation !== undefined && !rotation.completedAt;
  if (isOpen ? !rotation.movedAt : wanted) await subject.perform(NEW_KEYS);
  return isOpen;
}

export const OPERATIONS: Record<OperationKind, Record<string, Scenario>> = {
  create: { create: { send: 'create', prepare: (subject) => subject.asking(subject.shape, 'create') } },
  update: {
    update: change(({ moves }) => ({ moves: moves + 1 }), { created: { moves: 1 } }),
    upgrade: change(() => ({ version: '1.34' }), { from: { version: '1.33' }, oneWay: true }),
    growth: change(() => ({ members: 3, workers: 2 }), { from: { members: 1, workers: 1 }, oneWay: true }),
    settings: change(({ hours }) => ({ hours: hours + 1 }), { created: { members: 3 } }),
    'group removal': change(() => ({ spare: false }), { from: { spare: true } }),
  },
  roll: { roll: plain({ send: 'roll' }) },
  repair: { repair: { send: 'sweep', prepare: drift } },
  'auto-repair': {
    'sick worker': { send: 'sweep', prepare: (subject) => sicken(subject, 'default') },
    'sick member': { send: 'sweep', from: { members: 3 }, prepare: (subject) => sicken(subject, 'control-plane') },
  },
  restore: {
    restore: {
      send: 'restore',
      prepare: async (subject) => ({
        send: 'restore',
        backup: (await subject.backUp()) ?? { id: 'none-could-be-taken', holds: [] },
      }),
    },
    'restore to a time': { send: 'restore', prepare: backToAMoment },
  },
  drill: { drill: plain({ send: 'drill' }) },
  defrag: { defrag: plain({ send: 'defrag' }) },
  rotate: {
    'new keys': {
      send: 'rotate',
      async prepare(subject) {
        if (await rotateToPause(subject, false)) await subject.perform(COMPLETE);
        return NEW_KEYS;
      },
    },
    'old keys': { send: 'rotate', prepare: (subject) => rotateToPause(subject, true).then(() => COMPLETE) },
  },
  stop: { stop: { send: 'stop', from: { nat: true }, prepare: () => ({ send: 'stop' }) } },
  start: {
    start: {
      send: 'start',
      from: { nat: true },
      prepare: (subject) => subject.perform({ send: 'stop' }).then(() => ({ send: 'start' })),
    },
  },
  maintenance: { maintenance: { send: 'sweep', prepare: openWindow } },
  delete: {
    'keeping delete': plain({ send: 'delete', purge: false }),
    purge: plain({ send: 'delete', purge: true }),
  },
};

export const SCENARIOS = Object.entries(OPERATIONS).flatMap(([kind, scenarios]) =>
  Object.entries(scenarios).map(([name, scenario]) => ({ ...scenario, kind, name })),
);
export type Named = (typeof SCENARIOS)[number];

export const startingShape = ({ created, from }: Scenario): Shape => ({ ...SMALLEST, ...created, ...from });
