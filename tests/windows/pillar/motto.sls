motto: from pillar
