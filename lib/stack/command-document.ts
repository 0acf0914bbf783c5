import { CfnDocument } from 'aws-cdk-lib/aws-ssm';
import type { Construct } from 'constructs';
import { AGENT_PATH, COMMAND_ID_PATTERN } from '../protocol/commands';

// Each verb keeps its own deadline. SSM's default of an hour would cut a long drain short.
const TIMEOUT_SECONDS = 24 * 3600;

/** The one thing that Slipway can run on a machine: the agent, with the id of a request in the bucket. */
export function createCommandDocument(scope: Construct, name: string): CfnDocument {
  return new CfnDocument(scope, 'CommandDocument', {
    name: `slipway-agent-${name}`,
    documentType: 'Command',
    documentFormat: 'JSON',
    targetType: '/AWS::EC2::Instance',
    // A replacement would change the name under running operations.
    updateMethod: 'NewVersion',
    content: {
      schemaVersion: '2.2',
      description: "Runs one command of Slipway's agent.",
      // SSM pastes the value into shell text, so the anchored pattern is what keeps it a single word.
      parameters: {
        commandId: { type: 'String', description: "The request's id.", allowedPattern: COMMAND_ID_PATTERN },
      },
      mainSteps: [
        {
          action: 'aws:runShellScript',
          name: 'agent',
          inputs: { timeoutSeconds: String(TIMEOUT_SECONDS), runCommand: [`${AGENT_PATH} run {{ commandId }}`] },
        },
      ],
    },
  });
}
