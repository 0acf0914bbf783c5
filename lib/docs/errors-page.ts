import { ERROR_GROUPS } from '../error-codes';
import { code, markdownTable, page } from './markdown';

const INTRODUCTION = `Every error has a \`code\`, a message that names the thing and the cause, and usually a hint on what to do next. Scripts
may match the code. It is in the API's problem, in an operation's \`error\` and in the CLI's output with \`--json\`. When a
stage fails, its code is also the error's name in the execution's history.

Each code is listed once, under the part that usually gives it. Some mean nearly the same, because different parts find
the same fault. A later release may add codes, so a script should allow for one that it does not know.`;

const OTHERS = [
  [
    "AWS's own, such as `InvalidParameterValue`",
    'AWS refused a call of an operation, for a reason that has no code above. The message names the call.',
  ],
  ['`Http` and a status, such as `Http502`', 'API Gateway or a proxy answered the client in place of the API.'],
  [
    'A kind of validation failure, such as `Etcd` or `Node`',
    '`slipway diagnose` gives a failure of `slipway validate` as a cause, with its kind as the code.',
  ],
];

export function errorsPage(): string {
  return page([
    '# Error codes',
    INTRODUCTION,
    ...ERROR_GROUPS.flatMap(({ title, about, codes }) => [
      `## ${title}`,
      about,
      markdownTable(
        ['Code', 'Meaning'],
        Object.entries(codes).map(([name, meaning]) => [code(name), meaning]),
      ),
    ]),
    '## Codes that are passed on',
    markdownTable(['Code', 'Meaning'], OTHERS),
  ]);
}
