import { runDaemon } from '../local-cloud/daemon';

runDaemon(process.argv[2] ?? '');
