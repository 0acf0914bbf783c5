// What the resources that are objects in the stack's bucket have in common.
import type { Bucket } from '../../store/bucket/bucket';
import { type Context, done, type Observed, type Outcome } from '../shared/resource';

export interface SeenObjects extends Observed {
  objects: string[];
}

/** Those of the keys that exist. It lists, so it needs no right to read them. */
export async function existing(bucket: Bucket, ...wanted: string[]): Promise<string[]> {
  const found: string[] = [];
  for (const key of wanted) if ((await bucket.list(key)).some((object) => object.key === key)) found.push(key);
  return found;
}

export async function removeObjects({ bucket }: Context, { objects }: SeenObjects): Promise<Outcome> {
  await bucket.remove(objects);
  return done;
}
