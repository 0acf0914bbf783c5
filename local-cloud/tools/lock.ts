import { lock } from 'proper-lockfile';

// A holder that was killed stops renewing its lock, which is free again after `stale` milliseconds.
const OPTIONS = { realpath: false, stale: 20_000, retries: { retries: 7_200, factor: 1, minTimeout: 250 } };

/** Runs `action` while no other process does so for the same path. The path's parent must exist. */
export async function withLock<Result>(path: string, action: () => Promise<Result>): Promise<Result> {
  const release = await lock(path, OPTIONS);
  try {
    return await action();
  } finally {
    await release();
  }
}
