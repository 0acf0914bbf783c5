import type { Command, Option } from 'commander';
import { buildProgram } from '../cli/commands/program';
import { Output } from '../cli/output';
import { code, markdownTable, page } from './markdown';

const BEHAVIOUR = `With \`--json\`, standard output is one JSON value. An error is \`{"error": {"code", "message", "hint"}}\`, with
\`errors\` beside it for a bad spec. Progress and warnings always go to standard error.

A command that starts an operation follows it to its end, unless given \`--no-wait\`. Ctrl-C leaves the operation running.

A command acts on AWS, or with \`--local\` on the local cloud. Neither falls back to the other.`;

const EXIT_STATUS = [
  ['0', 'Done.'],
  ['1', 'The operation failed, the cluster is not valid, or the API did not answer.'],
  ['2', 'Bad input or a refused request, also a plan with problems. Nothing was started.'],
  ['3', 'With `plan --detailed-exitcode`: an apply would do something.'],
  ['130', 'Interrupted.'],
];

const ENVIRONMENT = [
  ['`SLIPWAY_TARGET`', '`aws` (the default) or `local`.'],
  ['`SLIPWAY_STACK`', 'The default of `--stack`.'],
  ['`SLIPWAY_API_URL`', "The API's URL on AWS. Without it, the CLI reads it from the stack's outputs."],
  ['`SLIPWAY_HOME`', "Holds cached certificates and the local cloud's state. Default: `~/.slipway`."],
  ['`SLIPWAY_LOCAL_CALLER`', 'The IAM ARN to act as in the local cloud.'],
  ['`SLIPWAY_DEBUG`', 'If set, errors come with their stack trace.'],
];

function optionsTable(options: readonly Option[]): string {
  const meaning = ({ description, argChoices, mandatory, defaultValue }: Option): string =>
    [
      description,
      argChoices && `(${argChoices.map(code).join(', ')})`,
      mandatory && '(required)',
      typeof defaultValue === 'string' && `(default: ${code(defaultValue)})`,
    ]
      .filter(Boolean)
      .join(' ');
  const rows = options.map((option) => [code(option.flags), meaning(option)]);
  return rows.length > 0 ? markdownTable(['Option', 'Meaning'], rows) : '';
}

function commandBlocks(command: Command): string[] {
  const help = command.createHelp();
  const inner = help.visibleCommands(command).filter((each) => command.commands.includes(each));
  if (inner.length > 0) return inner.flatMap(commandBlocks);
  const sentence = command.description().replace(/^(?!kubectl)./, (first) => first.toUpperCase());
  const described = command.registeredArguments.filter((each) => each.description || each.argChoices);
  return [
    `### ${code(help.commandUsage(command).replace(' [options]', ''))}`,
    `${sentence}.`,
    ...described.map((argument) => `${code(argument.name())}: ${help.argumentDescription(argument)}.`),
    optionsTable(command.options),
  ];
}

export function cliPage(): string {
  const { program } = buildProgram(new Output(false), () => Promise.reject(new Error('No command runs here.')));
  return page([
    '# The CLI',
    BEHAVIOUR,
    markdownTable(['Exit status', 'Meaning'], EXIT_STATUS),
    '## Options of every command',
    optionsTable(program.options),
    '## Environment',
    markdownTable(['Variable', 'Meaning'], ENVIRONMENT),
    '## Commands',
    ...commandBlocks(program),
  ]);
}
