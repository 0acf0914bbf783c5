// What a modelled machine gives the agent's code in place of an operating system.
import type { S3Client } from '@aws-sdk/client-s3';
import type { MachineConfig } from '../../../lib/protocol/machine-config';
import { Bucket, type PutOptions } from '../../../lib/store/bucket/bucket';
import type { Instance } from '../instances';
import type { Self } from './world';

/** A machine that has lost its power changes nothing more. */
class PoweredBucket extends Bucket {
  constructor(
    name: string,
    client: S3Client,
    private readonly power: AbortSignal,
  ) {
    super(name, client);
  }

  override async write(key: string, body: string | Uint8Array, options?: PutOptions): Promise<boolean> {
    this.power.throwIfAborted();
    return super.write(key, body, options);
  }

  override async remove(keys: string[]): Promise<void> {
    this.power.throwIfAborted();
    return super.remove(keys);
  }
}

function inTurn(): Self['alone'] {
  const last = new Map<string, Promise<unknown>>();
  return (name, work) => {
    const turn = (last.get(name) ?? Promise.resolve()).then(work, work);
    last.set(name, turn);
    return turn.finally(() => last.get(name) === turn && last.delete(name));
  };
}

export function newSelf(
  {
    world,
    instance,
    wayOut,
    power,
    log,
    bootAgain,
  }: Pick<Self, 'world' | 'wayOut' | 'power' | 'log' | 'bootAgain'> & { instance: Instance },
  bucket: Bucket,
  config: MachineConfig,
): Self {
  const self: Self = {
    world,
    instance,
    wayOut,
    power,
    log,
    config,
    identity: { instanceId: instance.id, zone: instance.zone, address: instance.address, arn: instance.arn },
    bucket: new PoweredBucket(bucket.name, bucket.client, power),
    bootedAt: Date.now(),
    reached: 'nothing',
    booted: false,
    bootAgain,
    fenced: false,
    alone: inTurn(),
    hasCredentials: () => self.reached !== 'nothing',
  };
  return self;
}
