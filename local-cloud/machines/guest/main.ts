// What runs inside a process machine, in place of cloud-init, systemd and the SSM Agent.
import { readFileSync } from 'node:fs';
import { inside, type MachineDescription, type RunReply, type RunRequest } from '../process/protocol';
import { LocalHost } from './host';
import { Ports } from './ports';

export async function runMachine(): Promise<void> {
  const description: MachineDescription = JSON.parse(readFileSync(inside.description, 'utf8'));
  const host = new LocalHost(description);
  const ports = new Ports();

  if (!process.connected) process.exit(1);
  process.on('disconnect', () => process.exit(0));
  // On a real machine these are separate services, and the crash of one leaves the others running.
  process.on('uncaughtException', (error) => console.error(error));
  process.on('message', async ({ serial, commandId, ports: more }: RunRequest) => {
    await ports.forward(more);
    const exitCode = await host.runAgent(['run', commandId]);
    const reply: RunReply = { serial, exitCode, output: `slipway-agent run ${commandId} exited with ${exitCode}` };
    process.send?.(reply);
  });

  await ports.forward(description.ports);
  await (description.role === 'control-plane'
    ? ports.admitToApiServer(description.identity.address)
    : ports.forwardBalancers());
  await host.bootAgain();
}
