// Jobs that run only while a setting asks for them. Each costs a process, which a small member feels.
import { stat } from 'node:fs/promises';
import type { AgentContext } from './context';
import type { Job } from './host';
import { paths } from './paths';

type Name = Pick<Job, 'name'>;

const markOf = ({ name }: Name): string => `${paths.wantedJobs}/${name}`;

/** The job asks this as it runs, and ends by itself. */
export const isWanted = ({ files }: AgentContext, job: Name): boolean => files.exists(markOf(job));

export async function runIfWanted(agent: AgentContext, job: Job, wanted: boolean): Promise<void> {
  if (wanted === isWanted(agent, job)) return;
  if (!wanted) return agent.files.remove(markOf(job));
  await agent.files.write(markOf(job), '');
  await agent.host.startJobs([{ ...job, mayEnd: true }]).catch(async (error: unknown) => {
    await agent.files.remove(markOf(job));
    throw error;
  });
}

/** Since when the job could have been at work, in milliseconds since 1970. During a boot, that is now. */
export async function wantedSince({ files }: AgentContext, job: Name): Promise<number> {
  const marks = [markOf(job), paths.booted];
  if (!marks.every((path) => files.exists(path))) return Date.now();
  return Math.max(...(await Promise.all(marks.map(async (path) => (await stat(files.path(path))).mtimeMs))));
}
