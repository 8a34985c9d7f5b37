export { openApiDocument, openApiPath, WHO_MAY } from './api/openapi.js';
export { ROUTES } from './api/route.js';
export { start } from './start.js';
export { APPLY_SECTIONS } from './tenancy/sections.js';
