import { defineConfig } from 'vitest/config';

// A file's name says what it needs, so that a run starts only the servers that its files use.
const project = (name, include, exclude, globalSetup) => ({
  extends: true,
  test: { name, include, exclude: ['**/node_modules/**', '.cache/**', ...exclude], globalSetup },
});
const servers = 'libs/testing/src/global-setup.ts';

export default defineConfig({
  oxc: { decorator: { legacy: true } },
  test: {
    testTimeout: 60_000,
    hookTimeout: 180_000,
    maxWorkers: 2,
    projects: [
      project('unit', ['{libs,services,tools,bench}/**/*.test.ts'], ['**/*.servers.test.ts'], []),
      project('servers', ['{libs,services}/**/*.servers.test.ts'], [], [servers]),
      project('e2e', ['e2e/**/*.test.ts'], [], [servers, 'tools/bundle-setup.js']),
    ],
  },
});
