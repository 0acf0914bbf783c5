import { runCli } from '../lib/cli/commands/program';

// The AWS SDK would otherwise warn about Node.js 20 on every command.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

// A reader such as `head` may leave before the output ends.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

runCli(process.argv.slice(2), () => import('../local-cloud')).then((status) => {
  process.exitCode = status;
});
