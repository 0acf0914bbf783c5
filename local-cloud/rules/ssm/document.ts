import { parse } from 'yaml';
import { isError } from '../../../lib/aws/errors';
import { AwsError } from '../../endpoint/reply';
import type { RuleContext } from '../../endpoint/rule';

interface CommandDocument {
  parameters?: Record<string, { allowedPattern?: string; default?: string; interpolationType?: string }>;
  mainSteps?: { inputs?: { runCommand?: string[]; timeoutSeconds?: string | number } }[];
}

export interface Script {
  text: string;
  timeoutSeconds: number;
}

/** SSM guide, "Command document plugin reference": the default of `aws:runShellScript`. */
const DEFAULT_TIMEOUT_SECONDS = 3600;

async function readDocument(context: RuleContext, name: string): Promise<CommandDocument> {
  try {
    const { Content = '' } = await context.moto.ssm.getDocument({ Name: name.replace(/^arn:.*:document\//, '') });
    return parse(Content);
  } catch (error) {
    if (!isError(error, 'InvalidDocument')) throw error;
    throw new AwsError('InvalidDocument', `The document ${name} does not exist.`);
  }
}

/** The shell text that a document runs with these parameters, which are checked as SendCommand checks them. */
export async function scriptOf(context: RuleContext, name: string, given: Record<string, string[]>): Promise<Script> {
  const { parameters = {}, mainSteps = [] } = await readDocument(context, name);
  const unknown = Object.keys(given).find((parameter) => !(parameter in parameters));
  if (unknown) throw new AwsError('InvalidParameters', `The document has no parameter "${unknown}".`);
  const values = new Map<string, string>();
  for (const [parameter, { allowedPattern, default: fallback }] of Object.entries(parameters)) {
    const value = given[parameter]?.[0] ?? fallback;
    if (value === undefined) throw new AwsError('InvalidParameters', `The parameter "${parameter}" is required.`);
    if (allowedPattern && !new RegExp(allowedPattern).test(value)) {
      throw new AwsError('InvalidParameters', `The parameter "${parameter}" does not match ${allowedPattern}.`);
    }
    values.set(parameter, value);
  }
  const filled = (text: string): string =>
    text.replace(/\{\{\s*(\w+)\s*\}\}/g, (whole, parameter) => values.get(parameter) ?? whole);
  return {
    text: filled(mainSteps.flatMap((step) => step.inputs?.runCommand ?? []).join('\n')),
    timeoutSeconds: Number(filled(String(mainSteps[0]?.inputs?.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS))),
  };
}
