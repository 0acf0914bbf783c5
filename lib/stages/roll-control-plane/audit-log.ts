// A member's audit log is on its root volume, which goes with the machine.
import type { TaskContext } from '../../engine/task';
import { excusedIds } from '../../inspect/machines/excused';
import { done, failed, type Outcome } from '../../resources/shared/resource';
import { runCommand } from '../shared/command';

/** A sick machine may take no command, and goes with what it has not shipped by itself. */
export async function auditLogShipped(context: TaskContext, old: string): Promise<Outcome> {
  if (excusedIds(context).includes(old)) return done;
  const answer = await runCommand(context, 'ship-audit-log', () => ({}), `${old} to ship its audit log`, { on: old });
  if (answer.status !== 'failed') return answer;
  const message = `${old} could not ship the end of its audit log: ${answer.cause.message}`;
  // An earlier agent has never shipped any.
  if (!context.operation.options.force && answer.cause.code !== 'UnknownCommand') {
    return failed(
      'AuditLogNotShipped',
      message,
      'The machine is kept. Mend that and run the command again, or run it with `--force`.',
    );
  }
  context.note(message);
  return done;
}
