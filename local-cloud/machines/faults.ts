// Faults of machines, for tests. They are set through the AWS endpoint, so that any client in any process can.

import { PutParameterCommand, type SSMClient } from '@aws-sdk/client-ssm';
import { z } from 'zod';
import { messageOf } from '../../lib/failure';
import { COMPONENTS } from '../../lib/protocol/component-settings';
import { AwsError, jsonReply } from '../endpoint/reply';
import type { Rule } from '../endpoint/rule';

/** Writing this parameter replaces the faults. It is not stored. */
export const MACHINE_FAULTS_PARAMETER = '/slipway/local/machine-faults';

/** Without either, a fault is for every machine. */
const machines = { group: z.string().optional(), instanceId: z.string().optional() };

const machineFaults = z.array(
  z.discriminatedUnion('kind', [
    z.strictObject({ kind: z.literal('phase-fails'), phase: z.string(), message: z.string().optional(), ...machines }),
    z.strictObject({ kind: z.literal('never-joins'), ...machines }),
    z.strictObject({ kind: z.literal('older-agent'), ...machines }),
    z.strictObject({ kind: z.literal('ssm-agent-dead'), instanceId: z.string() }),
    z.strictObject({ kind: z.literal('drain-blocked'), pod: z.string(), budget: z.string(), ...machines }),
    z.strictObject({ kind: z.literal('retained-volumes'), volumeIds: z.array(z.string()) }),
    z.strictObject({ kind: z.literal('spot-interruption'), instanceId: z.string() }),
    z.strictObject({
      kind: z.literal('component-exits'),
      component: z.enum(COMPONENTS),
      flag: z.string().optional(),
      ...machines,
    }),
    z.strictObject({ kind: z.literal('kubelet-hangs'), instanceId: z.string() }),
    z.strictObject({ kind: z.literal('zone-out'), zone: z.string() }),
  ]),
);

export type MachineFault = z.infer<typeof machineFaults>[number];
type Of<Kind> = Extract<MachineFault, { kind: Kind }>;

export async function setMachineFaults(ssm: SSMClient, faults: MachineFault[]): Promise<void> {
  const parameter = { Name: MACHINE_FAULTS_PARAMETER, Value: JSON.stringify(faults), Overwrite: true };
  await ssm.send(new PutParameterCommand({ ...parameter, Type: 'String' }));
}

export class MachineFaults {
  private faults: MachineFault[] = [];

  constructor(private readonly onSet: (faults: MachineFault[]) => unknown = () => {}) {}

  all<Kind extends MachineFault['kind']>(kind: Kind): Of<Kind>[] {
    return this.faults.filter((fault): fault is Of<Kind> => fault.kind === kind);
  }

  on<Kind extends 'component-exits' | 'phase-fails' | 'never-joins' | 'older-agent' | 'drain-blocked'>(
    kind: Kind,
    machine: { group: string; instanceId: string },
  ): Of<Kind>[] {
    return this.all(kind).filter((fault) => {
      const { group = machine.group, instanceId = machine.instanceId }: Partial<typeof machine> = fault;
      return group === machine.group && instanceId === machine.instanceId;
    });
  }

  rule(): Rule {
    return {
      service: 'ssm',
      actions: ['PutParameter'],
      handle: async (call, next) => {
        if (call.json.Name !== MACHINE_FAULTS_PARAMETER) return next(call);
        try {
          this.faults = machineFaults.parse(JSON.parse(String(call.json.Value)));
        } catch (error) {
          const problem = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
          throw new AwsError('ValidationException', `These are not machine faults: ${problem}`);
        }
        await this.onSet(this.faults);
        return jsonReply({ Version: 1, Tier: 'Standard' });
      },
    };
  }
}
