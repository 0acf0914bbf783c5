import type { Command } from 'commander';
import { confirm } from '../confirm';
import { follow, noWaitOption, type Waiting } from '../follow';
import type { Session } from '../session';

export function sleepCommands(program: Command, session: Session): void {
  program
    .command('stop')
    .description('end every machine and NAT gateway; the data, the addresses and the endpoint stay')
    .argument('<name>')
    .option('--force', 'also if it might not start again, or no last backup can be taken')
    .option('-y, --yes', 'do not ask')
    .addOption(noWaitOption())
    .action(async (name: string, options: Waiting & { force?: boolean; yes?: boolean }) => {
      const client = await session.client();
      const warning = `This ends every pod of ${name}, whatever its disruption budget, and discards what is on its machines' own disks. Persistent volumes and etcd stay.`;
      await confirm(warning, name, options);
      await follow(session, await client.stop(name, options), options);
    });

  program
    .command('start')
    .description('bring a stopped cluster back at its old sizes')
    .argument('<name>')
    .addOption(noWaitOption())
    .action(async (name: string, options: Waiting) => {
      await follow(session, await (await session.client()).start(name), options);
    });
}
