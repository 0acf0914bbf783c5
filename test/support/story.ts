// For tests whose set-up is too slow to repeat. Each must still pass alone, and in any order.

/** One part of a long test. A failure names the part. */
export async function step(title: string, run: () => unknown) {
  try {
    await run();
  } catch (error) {
    const prefix = `In the step "${title}": `;
    // Jest prints the stack, which holds the message as it was when the error was made.
    if (typeof error?.stack === 'string') error.stack = error.stack.replace(error.message, (text) => prefix + text);
    if (typeof error?.message === 'string') Reflect.set(error, 'message', prefix + error.message);
    throw error;
  }
}

/** A fixture that the first test to ask for it makes. */
export function once<T>(make: () => Promise<T>) {
  let made: Promise<T> | undefined;
  return () => {
    made ??= make();
    return made;
  };
}

/**
 * A set-up that the tests of a file or a `describe` share, in turn. It is made again only when their order demands
 * that, so put a test that calls `unused` first and one that calls `useUp` last.
 */
export function sharedSetUp(setUp: () => unknown, tearDown: () => unknown, timeout?: number) {
  let users = 0;
  let usedUp = false;
  async function renew() {
    usedUp = true;
    await tearDown();
    await setUp();
    usedUp = false;
    users = 0;
  }
  beforeAll(async () => void (await setUp()), timeout);
  beforeEach(async () => {
    if (usedUp) await renew();
    users++;
  }, timeout);
  afterAll(async () => void (await tearDown()), timeout);
  return {
    /** For a test that needs the set-up as no other test has left it. */
    async unused() {
      if (users > 1) await renew();
      users = 1;
    },
    /** For a test that cannot put the set-up back. */
    useUp() {
      usedUp = true;
    },
  };
}
