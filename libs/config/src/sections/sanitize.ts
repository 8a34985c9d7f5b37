export const sanitize = {};
