import { SFNClient } from '@aws-sdk/client-sfn';
import { lazyClient } from './client';

export const sfn: () => SFNClient = lazyClient((config) => new SFNClient(config), { repeatableWrites: true });

export function executionArn(machineArn: string, name: string): string {
  return `${machineArn.replace(':stateMachine:', ':execution:')}:${name}`;
}
