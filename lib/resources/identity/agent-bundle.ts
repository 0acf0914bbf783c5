import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Missing } from '../../failure';
import { keys } from '../../protocol/layout';
import { sha256 } from '../../sha256';
import { done, type Resource } from '../shared/resource';
import { existing, removeObjects, type SeenObjects } from './objects';
import { listBucket, onObjects } from './permissions';

const KEY = 'agent-bundle';

/** The agent that was deployed with this function. Only the Apply function has one. */
export async function deployedAgent(): Promise<{ body: Buffer; sha256: string } | undefined> {
  try {
    const body = await readFile(process.env.SLIPWAY_AGENT_BUNDLE ?? join(__dirname, 'agent.js'));
    return { body, sha256: sha256(body) };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

/** The cluster's own copy of the agent, which no redeploy changes. Earlier copies stay for the machines that run them. */
export const agentBundle: Resource<{ objectKey: string; sha256: string }, SeenObjects> = {
  kind: KEY,

  desired: ({ id, resolved }) => [
    {
      key: KEY,
      label: 'copy of the agent',
      needs: [],
      props: { objectKey: keys.agent(id, resolved.agentSha256), sha256: resolved.agentSha256 },
    },
  ],

  async observe({ bucket, state }) {
    const id = state[KEY]?.id;
    const objects = id ? await existing(bucket, id) : [];
    return id && objects.length ? [{ key: KEY, id, label: 'copy of the agent', objects }] : [];
  },

  diff: (_context, { props }, seen) =>
    seen.id === props.objectKey ? [] : [{ action: 'change', detail: 'the deployed agent takes its place' }],

  async ensure(context, { props }) {
    if ((await existing(context.bucket, props.objectKey)).length === 0) {
      const agent = await deployedAgent();
      if (agent?.sha256 !== props.sha256) {
        const message = `The cluster's agent, ${props.objectKey}, is neither in the bucket nor the one that is deployed.`;
        throw new Missing('AgentMissing', message, 'Apply again, which takes the deployed agent.');
      }
      await context.bucket.write(props.objectKey, agent.body);
    }
    if (context.state[KEY]?.id !== props.objectKey) await context.save(KEY, { id: props.objectKey });
    return done;
  },

  remove: removeObjects,
  removeAfter: ['instance-group'],

  permissions: (stack) => ({
    observe: [listBucket(stack)],
    ensure: [listBucket(stack), onObjects(stack, 'PutObject', 'clusters/*')],
    remove: [onObjects(stack, 'DeleteObject', 'clusters/*')],
  }),
};
