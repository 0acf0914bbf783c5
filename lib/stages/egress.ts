import { errorName, isDenied, isError } from '../aws/errors';
import type { Stage, Task, TaskContext } from '../engine/task';
import { natGateway } from '../resources/network/nat-gateway';
import { route } from '../resources/network/route';
import { s3Endpoint } from '../resources/network/s3-endpoint';
import { done, type Outcome } from '../resources/shared/resource';
import { isEgress } from './shared/egress';
import { ensureStage } from './shared/resource-tasks';

/** The account may forbid endpoints or have used up its quota, and the user may have put their own in its place. */
async function unlessRefused(context: TaskContext, task: Task): Promise<Outcome> {
  try {
    return await task.poll(context);
  } catch (error) {
    const refused = isDenied(error) || isError(error, 'VpcEndpointLimitExceeded', 'RouteAlreadyExists');
    if (!refused || context.state[task.key]?.id) throw error;
    await context.update({ resolved: { ...context.cluster.resolved, s3Endpoint: false } });
    context.note(`AWS refused an S3 endpoint (${errorName(error)}), so the cluster goes without one of Slipway's.`);
    return done;
  }
}

const resources = ensureStage('Egress', [natGateway, route, s3Endpoint], isEgress);

export const egress: Stage = {
  ...resources,
  tasks: (run) =>
    resources
      .tasks(run)
      .map((task) =>
        task.key === s3Endpoint.kind ? { ...task, poll: (context) => unlessRefused(context, task) } : task,
      ),
};
