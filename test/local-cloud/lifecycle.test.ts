import { execFileSync, spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { localDown, localFaults, localState, localUp } from '../../local-cloud';
import { localPaths, runningDaemon, writeDaemon } from '../../local-cloud/state';
import { cached } from '../../local-cloud/tools/cache';
import { ensureCondaPackages } from '../../local-cloud/tools/conda';
import { eventually } from '../support/eventually';
import { step } from '../support/story';

const scratch = mkdtempSync(join(tmpdir(), 'slipway-lifecycle-'));
const [first, second, third] = ['first', 'second', 'third'].map((name) => join(scratch, name));
const up = (home: string, options = {}) => localUp({ home, machines: 'modelled', attached: true, ...options });

afterAll(async () => {
  await Promise.all([first, second, third].map((home) => localDown(home)));
  rmSync(scratch, { recursive: true, force: true });
});

function living(group: number) {
  const rows = execFileSync('ps', ['-A', '-o', 'pgid=,stat='], { encoding: 'utf8' }).split('\n');
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([pgid, state]) => Number(pgid) === group && state[0] !== 'Z');
}

describe('up and down', () => {
  test(
    'two clouds start apart, refuse other options, and end apart, by down and by a kill',
    async () => {
      await step('two starts at once in one home give one cloud, and another home gets its own', async () => {
        const [one, again, other] = await Promise.all([up(first), up(first), up(second, { region: 'eu-west-1' })]);
        expect(again).toEqual(one);
        expect(other.awsEndpoint).not.toBe(one.awsEndpoint);
        expect([one.stack.region, other.stack.region]).toEqual(['us-east-1', 'eu-west-1']);
        expect(localState(first)).toEqual(one);
      });

      await step('a second start with other options is refused, and the running cloud stays', async () => {
        await expect(up(first, { timeScale: 50 })).rejects.toThrow('already running, with timeScale 1');
        expect((await fetch(`${localState(first).apiUrl}/clusters`)).status).toBe(200);
      });

      await step('bad faults are refused by name', async () => {
        await expect(localFaults([{ service: 'ec2', tims: 1 }], first)).rejects.toThrow(/tims/);
      });

      await step('down ends every process of its own cloud and none of the other', async () => {
        const { pid } = runningDaemon(first);
        expect(living(pid).length).toBeGreaterThanOrEqual(3);
        expect(await localDown(first)).toBe(true);
        expect(living(pid)).toEqual([]);
        expect([localState(first), await localDown(first)]).toEqual([undefined, false]);
        expect((await fetch(`${localState(second).apiUrl}/clusters`)).status).toBe(200);
      });

      await step('a daemon that is killed takes moto and the functions with it, and counts as down', async () => {
        const { pid } = runningDaemon(second);
        process.kill(pid, 'SIGKILL');
        await eventually(() => living(pid).length === 0);
        expect(localState(second)).toBeUndefined();
      });
    },
    5 * 120_000,
  );

  test('a stale or damaged record ends no process that has since taken its id', async () => {
    const bystander = spawn(process.execPath, ['-e', 'process.stdin.resume()']);
    mkdirSync(localPaths(third).root, { recursive: true });
    writeDaemon(third, { id: 'of-an-earlier-daemon', pid: bystander.pid });
    expect(await localDown(third)).toBe(false);
    writeFileSync(localPaths(third).daemon, '{"id');
    expect(await localDown(third)).toBe(false);
    expect(process.kill(bystander.pid, 0)).toBe(true);
    bystander.kill();
  });

  test.each([
    [{ timeScale: 0 }, '--time-scale cannot be 0'],
    [{ machines: 'docker' }, '--machines cannot be docker'],
    [{ region: 'mars' }, '--region cannot be mars'],
    [{ quotas: [] }, /quota/i],
  ])('%j is refused, and leaves nothing running', async (options, message) => {
    await expect(up(third, options)).rejects.toThrow(message);
    expect(runningDaemon(third)).toBeUndefined();
  });
});

describe('the cache of tools', () => {
  const saved = { ...process.env };
  beforeEach(() => Object.assign(process.env, { XDG_CACHE_HOME: join(scratch, 'cache') }));
  afterEach(() => {
    process.env = { ...saved };
  });

  test('callers at once share one install', async () => {
    const fill = jest.fn(async (folder: string) => void mkdirSync(folder));
    const folders = await Promise.all([1, 2, 3].map(() => cached('shared', fill)));
    expect([new Set(folders).size, fill.mock.calls.length]).toEqual([1, 1]);
  });

  test('an install that broke off is done again from nothing', async () => {
    const write = (name: string) => async (folder: string) => {
      mkdirSync(folder);
      writeFileSync(join(folder, name), name);
      if (name === 'half') throw new Error('interrupted');
    };
    await expect(cached('broken', write('half'))).rejects.toThrow('interrupted');
    const folder = await cached('broken', write('whole'));
    expect([existsSync(join(folder, 'half')), readFileSync(join(folder, 'whole'), 'utf8')]).toEqual([false, 'whole']);
  });

  test('without an installer, the error says how to get one', async () => {
    Object.assign(process.env, { PATH: scratch, MAMBA_EXE: '', CONDA_EXE: '' });
    await expect(ensureCondaPackages('moto', ['moto'])).rejects.toMatchObject({
      code: 'ToolMissing',
      hint: expect.stringContaining('Install micromamba'),
    });
  });
});
